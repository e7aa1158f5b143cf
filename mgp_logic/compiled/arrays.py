"""Array annotations that mypy and numba both read. All are C-contiguous."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Layout(NamedTuple):
    dtype: Any
    ndim: int = 1


Ints = Annotated[NDArray[np.int32], Layout(np.int32)]
IntTable = Annotated[NDArray[np.int32], Layout(np.int32, 2)]
Longs = Annotated[NDArray[np.int64], Layout(np.int64)]
LongTable = Annotated[NDArray[np.int64], Layout(np.int64, 2)]
Words = Annotated[NDArray[np.uint64], Layout(np.uint64)]
WordTable = Annotated[NDArray[np.uint64], Layout(np.uint64, 2)]
Floats = Annotated[NDArray[np.float64], Layout(np.float64)]
FloatTable = Annotated[NDArray[np.float64], Layout(np.float64, 2)]
Bytes = Annotated[NDArray[np.uint8], Layout(np.uint8)]
Flags = Annotated[NDArray[np.bool_], Layout(np.bool_)]

# A uint64. In a kernel, mixing one with a signed integer gives a float: wrap the other side in np.uint64.
Word = Annotated[Any, np.uint64]
