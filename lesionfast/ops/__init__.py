"""Building blocks that work on any image. They check, allocate and call kernels."""
