"""Results as HTML pages, each one file that works offline, and as tables in files."""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["beats_page", "index_page", "report_page"]
