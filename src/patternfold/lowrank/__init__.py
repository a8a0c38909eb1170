"""Submatrices of low rank."""
