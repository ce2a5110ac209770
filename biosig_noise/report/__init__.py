"""Results as HTML pages, each one file that works offline."""

from ._beats import beats_page
from ._index import index_page
from ._recording import report_page

__all__ = ["beats_page", "index_page", "report_page"]
