"""Fast outlines of skin lesions in photographs. Research software, not a diagnostic device."""

import lazy_loader

__version__ = "0.1.0"

# The public names are listed in __init__.pyi. They load on first use: Numba is slow to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
