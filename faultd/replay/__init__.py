"""Recorded results, run through the detector: verdicts, training, plots and reports."""
