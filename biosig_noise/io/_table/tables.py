"""Several tables in one file, such as a workbook's sheets."""

from collections.abc import Callable, Iterable
from datetime import datetime

from ..._validation import Array, Floats
from .._fingerprint import OtherReading
from .._source import Source
from .layout import NoTableError
from .table import NoSignalError, Table


class Tables(Source):
    """The channels of one table after those of another. One without signals is passed over."""

    def __init__(self, openers: Iterable[Callable[[], Table]]) -> None:
        self._tables, errors = [], []
        for opener in openers:
            try:
                self._tables.append(opener())
            except (NoTableError, NoSignalError) as error:
                errors.append(error)
        if not self._tables:
            raise errors[0]
        self._places = [(table, i) for table in self._tables for i in range(len(table.names))]
        self.channels = [channel for table in self._tables for channel in table.channels]

    @property
    def written_names(self) -> list[str]:
        return [name for table in self._tables for name in table.written_names]

    def rate(self, channel: int) -> float | None:
        return Table.rate(*self._places[channel])

    def length(self, channel: int) -> int:
        return Table.length(*self._places[channel])

    def start_time(self, channel: int) -> datetime | None:
        return Table.start_time(*self._places[channel])

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        return Table.read(*self._places[channel], samples)

    def other_readings(self, channel: int) -> tuple[OtherReading, ...]:
        return Table.other_readings(*self._places[channel])

    def has_labels(self, channel: int) -> bool:
        return Table.has_labels(*self._places[channel])

    def labels(self, channel: int, name: str | None, samples: range) -> Array:
        return Table.labels(*self._places[channel], name, samples)
