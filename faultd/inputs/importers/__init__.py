"""Topologies from what operators already have: inventories and traced paths."""
