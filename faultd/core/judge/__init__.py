"""What is broken, and what is well again. No other stage decides either.

It keeps no conclusion: all that it says follows from the observations as they stand now.
"""
