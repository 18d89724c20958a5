"""YAML, JSON and CSV text as people save it, with limits and errors that give the place."""
