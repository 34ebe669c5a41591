"""Atomic writes and the content-keyed cache."""
