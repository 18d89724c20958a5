"""What can break and which probes cross it: the file, routing, coverage and importers."""
