"""Numba loops over arrays and scalars. Private to lesionfast: they check no bounds."""
