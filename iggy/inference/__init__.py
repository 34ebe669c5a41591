"""Scoring and the saved model folder. Nothing here imports Lightning."""
