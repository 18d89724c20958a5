"""The way from the broker to the monitor, fair to each sender and bounded under a flood."""
