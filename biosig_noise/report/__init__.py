"""Results as HTML pages, each one file that works offline."""

from ._beats import beats_page
from ._colors import BEAT_COLORS as BEAT_COLORS
from ._colors import LABEL_COLORS as LABEL_COLORS
from ._index import index_page
from ._recording import report_page
from ._summary import SUMMARY_COLUMNS as SUMMARY_COLUMNS
from ._summary import SUMMARY_ENTRIES as SUMMARY_ENTRIES
from ._summary import SUMMARY_NUMBERS as SUMMARY_NUMBERS
from ._summary import SUMMARY_TEXTS as SUMMARY_TEXTS
from ._summary import totals_by_class as totals_by_class
from ._tables import DECIMALS as DECIMALS
from ._tables import ROWS_AT_ONCE as ROWS_AT_ONCE
from ._tables import csv_pieces as csv_pieces
from ._tables import iso_time as iso_time
from ._tables import table_parts as table_parts
from ._tables import with_iso_times as with_iso_times
from ._tables import write_table as write_table

__all__ = ["beats_page", "index_page", "report_page"]
