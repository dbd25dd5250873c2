"""The array types of kernel signatures.

Each name is an element type and a number of dimensions. All are C-contiguous, and read-only unless
wrapped in `Out`. mypy reads them as NumPy arrays, and `compiler.kernel` as Numba types.
"""

from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

WRITABLE = "writable"

_Array = TypeVar("_Array")
Out: TypeAlias = Annotated[_Array, WRITABLE]

Bools1: TypeAlias = Annotated[NDArray[np.bool_], 1]
Bools2: TypeAlias = Annotated[NDArray[np.bool_], 2]
Bytes1: TypeAlias = Annotated[NDArray[np.uint8], 1]
Bytes2: TypeAlias = Annotated[NDArray[np.uint8], 2]
Bytes3: TypeAlias = Annotated[NDArray[np.uint8], 3]
Ints1: TypeAlias = Annotated[NDArray[np.int32], 1]
Ints2: TypeAlias = Annotated[NDArray[np.int32], 2]
Codes1: TypeAlias = Annotated[NDArray[np.uint32], 1]
Codes2: TypeAlias = Annotated[NDArray[np.uint32], 2]
Longs1: TypeAlias = Annotated[NDArray[np.int64], 1]
Longs2: TypeAlias = Annotated[NDArray[np.int64], 2]
Floats1: TypeAlias = Annotated[NDArray[np.float32], 1]
Floats2: TypeAlias = Annotated[NDArray[np.float32], 2]
Floats3: TypeAlias = Annotated[NDArray[np.float32], 3]
Doubles1: TypeAlias = Annotated[NDArray[np.float64], 1]
Doubles2: TypeAlias = Annotated[NDArray[np.float64], 2]
Pairs1: TypeAlias = Annotated[NDArray[np.uint16], 1]
Pairs2: TypeAlias = Annotated[NDArray[np.uint16], 2]
#: Arrays whose element type `compiler.kernels_for` fills in.
Values1: TypeAlias = Annotated[NDArray[Any], 1]
Values2: TypeAlias = Annotated[NDArray[Any], 2]
Longs3: TypeAlias = Annotated[NDArray[np.int64], 3]
Doubles3: TypeAlias = Annotated[NDArray[np.float64], 3]
Shorts1: TypeAlias = Annotated[NDArray[np.int16], 1]
Shorts2: TypeAlias = Annotated[NDArray[np.int16], 2]
Turns1: TypeAlias = Annotated[NDArray[np.complex64], 1]
