"""Distances from points to their nearest neighbours."""
