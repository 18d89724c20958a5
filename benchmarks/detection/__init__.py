"""The learned sequential test, against its rivals."""
