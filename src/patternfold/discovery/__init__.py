"""The best few pattern clusters of a real matrix, with no thresholds to guess."""
