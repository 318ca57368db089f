"""The inputs: sparse matrices and networks' layer shapes."""
