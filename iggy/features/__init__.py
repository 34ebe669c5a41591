"""Signals give one number per word; a feature is a statistic of a signal."""
