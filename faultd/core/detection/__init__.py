"""Decides from a probe's samples whether it is failing."""
