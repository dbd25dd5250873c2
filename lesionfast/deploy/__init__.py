"""Preparing lesionfast for another machine."""
