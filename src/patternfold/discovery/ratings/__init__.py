"""Discovery in ratings, where most cells are missing. No dense copy is made."""
