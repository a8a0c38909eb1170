"""Recommend items and predict ratings, from users and items that share a pattern."""
