"""Partial loss: packet counts, pooled on the components that the probes cross."""
