"""Building blocks: thin, checked wrappers that allocate for the kernels."""

import numpy as np

# glibc returns freed memory to the system, and every image would then fault its pages in again,
# unless the process has once freed a larger block. This one is never touched, so it costs nothing.
np.empty(30 << 20, np.uint8)
