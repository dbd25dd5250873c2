"""What the network is shown: real pairs, scenes made of their parts, and things without skin."""

from lesionfast.training.examples.mixture import Batch, Example, Examples, undistorted

__all__ = ["Batch", "Example", "Examples", "undistorted"]
