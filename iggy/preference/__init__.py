"""Gaussian process preference learning (Simpson et al. 2019), without Lightning."""
