"""Decides from failing and passing probes which component is broken, and what to ask next."""
