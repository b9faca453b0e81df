"""MAX custom operations whose kernels call Tenon."""
