"""Slight loss: how soon it is named, and how seldom a healthy network is blamed."""
