"""Gene programs in single cells, whose values stay sparse."""
