"""N-gram language models: estimate them, store them as ARPA, score with them."""
