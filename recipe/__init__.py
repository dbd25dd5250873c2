"""How the shipped weights are made. It is no part of the installed package."""
