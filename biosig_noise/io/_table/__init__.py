"""Tables: delimited text, sheets, Parquet, MATLAB's arrays and a user's DataFrame.

`text` and `frame` each give a `Layout` and a `Body`. For text, `file` gives lines, `layout` finds
the table among them, `header` reads what stands above it (with `names`, `vocabulary`, `rates` and
`start`), and `body` parses the rows. From there all take one path: `columns` picks the signals,
`clock` turns a column into times, and `timeline` and `packets` turn times into sample positions.
`sampling` applies these to each signal, and `table` offers the result as channels.

No message quotes a cell or a line, since any of them may hold a person's name.
"""

from .cells import seconds_in as seconds_in
from .cells import words as words
from .clock import Clock as Clock
from .clock import Timing as Timing
from .clock import lay_out as lay_out
from .clock import parse_times as parse_times
from .clock import unit_of_bare_times as unit_of_bare_times
from .file import BinaryError as BinaryError
from .file import Lines as Lines
from .file import TextFile as TextFile
from .frame import check_width as check_width
from .frame import clocks_among as clocks_among
from .frame import frame_table as frame_table
from .frame import open_parquet as open_parquet
from .header import Header as Header
from .layout import NoTableError as NoTableError
from .rates import Rate as Rate
from .rates import stated_rate as stated_rate
from .table import Table as Table
from .table import Tables as Tables
from .text import BEAT_RATE as BEAT_RATE
from .text import TABLE_COLUMNS as TABLE_COLUMNS
from .text import read_beat_table as read_beat_table
from .text import text_table as text_table
from .timeline import BackwardsError as BackwardsError
from .timeline import Timeline as Timeline
from .vocabulary import is_known as is_known
