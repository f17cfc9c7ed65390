"""The bytes behind a column of text or of WKB, for checks of millions of cells at once."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def text_buffers(cells: pa.Array) -> tuple[NDArray[np.integer], NDArray[np.uint8]]:
    """Offsets and bytes, without a copy. Cell i is `content[offsets[i]:offsets[i + 1]]`."""
    _, offsets, content = cells.buffers()
    if not len(cells):
        return np.zeros(1, np.int32), np.empty(0, np.uint8)
    is_large = cells.type in (pa.large_string(), pa.large_binary())
    ends = np.frombuffer(offsets, "i8" if is_large else "i4", cells.offset + len(cells) + 1)
    return ends[cells.offset :], np.frombuffer(content or b"", np.uint8, ends[-1])
