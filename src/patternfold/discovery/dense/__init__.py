"""Discovery in a matrix that has most of its values, such as expression."""
