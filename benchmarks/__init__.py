"""Measurements of faultd, one command each. docs/benchmarks/ has the current results."""
