"""One function per method, `segment`, from pixels and parameters to a mask.

Each takes (height, width, 3) uint8 pixels, a boolean image of the pixels to consider, and any
object with the method's parameters as attributes, such as ``lesionfast.Threshold.paper()``.
"""
