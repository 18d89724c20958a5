"""A network with faults, for the demo, tests and benchmarks."""
