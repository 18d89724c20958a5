"""Runs requested probes on a real network."""
