"""Pinned public files, or the user's own in their place."""
