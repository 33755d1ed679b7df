"""One function per command, on paths, arrays or data frames."""

import lazy_loader

# The stub beside this file lists the names; each loads its libraries on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
