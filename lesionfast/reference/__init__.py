"""Slow twins of every stage, on NumPy, SciPy and the scikits. They import no fast code."""
