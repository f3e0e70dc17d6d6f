"""Notebooks in; figures, numbers, HTML reports and the paper out.

The names in __init__.pyi are imported on first use, so that a build with nothing to do loads no scientific
library.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
