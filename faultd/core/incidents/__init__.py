"""The life of a fault: when it opens, changes and closes, and what is kept of it."""
