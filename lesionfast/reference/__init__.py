"""Slow, plain versions of every method, on NumPy, SciPy and the scikits. They import no fast code.

`methods` has one function per method, from pixels to a mask. The other modules hold their stages.
"""
