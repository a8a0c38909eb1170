"""Scores, ranking, null models, enrichment and metrics."""
