"""Labelled data sets and their splits."""
