"""lesionfast inside other libraries' code."""
