"""Rout et al. (2021): watershed superpixels and fuzzy c-means."""
