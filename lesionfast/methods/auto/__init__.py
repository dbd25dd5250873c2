"""The default method: a small U-Net, with a close-up of small lesions.

The rules in `zoom` and `pieces` take their array library as `xp`, so tensors share them.
"""

from lesionfast.methods.auto.detection import CoarseDetection
from lesionfast.methods.auto.method import Auto

__all__ = ["Auto", "CoarseDetection"]
