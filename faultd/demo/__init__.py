"""The real daemon over a simulated network, with a running commentary."""
