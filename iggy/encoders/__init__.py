"""Pretrained models: find, load, batch, embed."""
