"""JAX: TPUs, and the same code on a CPU or an NVIDIA GPU."""
