"""Ports' state and error counters, from the Prometheus that already collects them."""
