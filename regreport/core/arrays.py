"""Array type names, and a test that several layers make of arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def is_constant_within(values: NDArray[Any], codes: Ints) -> bool:
    one_each = np.zeros(codes.max() + 1, values.dtype)
    one_each[codes] = values
    return bool((one_each[codes] == values).all())
