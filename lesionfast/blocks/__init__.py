"""Building blocks: thin, checked wrappers that allocate for the kernels."""
