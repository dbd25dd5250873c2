"""Signs that what is painted in a mask file is not the lesion."""

import numpy as np

from lesionfast.core.types import Mask

#: A lesion that the frame cuts in half has an outline twice as long as the cut, in pixel edges.
#: The background in a corner, or along a side, has one about as long as its share of the frame.
_ENCLOSED = 1.5
_NEARLY_ALL = 0.85
#: The outline's length squared over the area is 16 for a square, and 20 for a disc.
_COMPACT = 60
#: A line fills less than this share of what it goes around.
_HOLLOW = 0.25
_LEAST_ENCLOSED_PIXELS = 100


def share_of_frame(mask: Mask) -> float:
    """The share of the outermost pixels that are set."""
    return float(_frame(mask).mean())


def looks_inverted(mask: Mask) -> bool:
    """Whether the set pixels surround the others, as skin surrounds a lesion."""
    height, width = mask.shape
    corners = np.count_nonzero(mask[[0, 0, -1, -1], [0, -1, 0, -1]])
    share = share_of_frame(mask)
    if (corners < 3 and share <= 0.5) or mask.all():
        return False
    middle = mask[height // 3 : height - height // 3, width // 3 : width - width // 3]
    if share < 1 and middle.all():  # A lesion fills the picture, but for some skin at its edge.
        return False
    outline = _outline_length(mask)
    is_compact = outline**2 < _COMPACT * (mask.size - np.count_nonzero(mask))
    is_enclosed = outline > _ENCLOSED * np.count_nonzero(~_frame(mask))
    if share > 0.5 and is_enclosed and (is_compact or share > _NEARLY_ALL):
        return True
    return bool(corners >= 3 and is_compact and middle.mean() < 1 - _NEARLY_ALL)


def is_only_a_line(mask: Mask) -> bool:
    """Whether the set pixels go around an area, and leave it empty."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not rows.size:
        return False
    box = mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    area = np.count_nonzero(box)
    if area > _HOLLOW * box.size:
        return False
    enclosed = np.count_nonzero(_between(box) & _between(box.T).T)
    return bool(enclosed > _LEAST_ENCLOSED_PIXELS and area < _HOLLOW * enclosed)


def _frame(mask: Mask) -> Mask:
    return np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])


def _outline_length(mask: Mask) -> int:
    down = np.count_nonzero(mask[1:] != mask[:-1])
    across = np.count_nonzero(mask[:, 1:] != mask[:, :-1])
    return int(down + across)


def _between(mask: Mask) -> Mask:
    """In each row, from the first set pixel to the last."""
    after_first = np.logical_or.accumulate(mask, axis=1)
    before_last = np.logical_or.accumulate(mask[:, ::-1], axis=1)[:, ::-1]
    return np.asarray(after_first & before_last)
