"""The stages of scripts/benchmark.py. Each yields the lines that it prints."""
