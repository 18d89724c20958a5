"""Detection and diagnosis without the daemon: the Python classes, replays and training."""
