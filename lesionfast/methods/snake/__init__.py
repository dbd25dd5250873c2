"""Badoual et al. (2019): the texture-driven spline snake."""
