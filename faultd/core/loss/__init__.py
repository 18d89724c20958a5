"""Partial loss through time: noticing it, hunting it down, and seeing it repaired."""
