"""Two descriptions of one network made into one, where it is certain what is what."""
