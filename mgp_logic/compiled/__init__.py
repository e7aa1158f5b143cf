"""What every numba kernel stands on: typed kernels, their disk cache, structs and random streams."""
