"""Names for the arrays that pass between building blocks."""

import numpy as np
from numpy.typing import NDArray

#: (height, width) booleans.
Mask = NDArray[np.bool_]
#: (height, width) grey levels.
Grey = NDArray[np.uint8]
#: (height, width, 3) interleaved red, green and blue.
Rgb = NDArray[np.uint8]
#: (channels, height, width) levels, one plane after another.
Planes = NDArray[np.uint8]
#: A real value per pixel.
Field = NDArray[np.float32]
#: Samples, weights or scores, of any shape.
Doubles = NDArray[np.float64]
#: (K, 2) coordinates, row first, with pixel centres at the integers.
Points = NDArray[np.float64]
Shape = tuple[int, int]
#: Half-open (min_row, min_column, max_row, max_column).
Box = tuple[int, int, int, int]
#: A weight per row and a weight per column, from 0 to 255. A pixel weighs their product.
Weights = tuple[NDArray[np.int64], NDArray[np.int64]]
#: Region numbers per pixel.
Labels = NDArray[np.int32]
