"""The recursions that are worth caching, and the HDF5 files that hold them."""
