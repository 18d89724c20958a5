"""The way from the broker to the engine, fair to each sender and bounded under a flood."""
