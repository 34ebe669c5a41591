"""Rank a stream of any size: in shards, through a cascade, on one machine or many."""
