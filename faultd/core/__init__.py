"""Decides what is broken. It has no clock, socket or file; `engine` joins its stages."""
