"""Paths as the agents trace them: a topology from none, or a check of the one that there is."""
