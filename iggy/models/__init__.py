"""Plain networks. Each maps its named inputs to one logit per text."""
