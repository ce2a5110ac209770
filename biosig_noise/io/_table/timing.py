"""What a user says of a recording's times, where its file does not."""

from dataclasses import dataclass
from numbers import Integral

from ..._validation import check_fs
from .cells import unit_of_time

TIME_OF_DAY = "hhmmss"


@dataclass(frozen=True)
class Timing:
    """The readers' `fs`, `time_column`, `time_unit` and `reject_by_annotation`, checked."""

    fs: float | None = None
    column: str | int | None = None
    unit: str | None = None
    reject_by_annotation: bool = True

    def __post_init__(self) -> None:
        if self.fs is not None:
            object.__setattr__(self, "fs", check_fs(self.fs))
        if isinstance(self.column, Integral) and not isinstance(self.column, bool):
            object.__setattr__(self, "column", int(self.column))
        elif not isinstance(self.column, str | None):
            raise TypeError(f"time_column must be a name or an index; got {self.column!r}.")
        if self.unit not in (None, TIME_OF_DAY) and not self.seconds:
            raise ValueError(
                "time_unit must be 's', 'ms', 'us', 'ns', 'min', 'h', 'days', an amount of one "
                f"such as '1/32768 s', or '{TIME_OF_DAY}'; got {self.unit!r}."
            )

    @property
    def seconds(self) -> float | None:
        """The length of the unit, if one is given."""
        return unit_of_time(self.unit) if isinstance(self.unit, str) else None
