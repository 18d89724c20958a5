"""Agents' messages in; columns of dated samples out, and which agents are there."""
