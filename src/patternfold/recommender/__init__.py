"""Predict ratings from users and items that share a pattern."""
