"""What every method stands on: the matrix, the integer grid, kernels, workers and errors."""
