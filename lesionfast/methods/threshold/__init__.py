"""Pereira et al. (2019): the gradient-scored threshold sweep."""
