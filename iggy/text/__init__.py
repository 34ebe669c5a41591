"""A string to one list of words, which every feature shares."""
