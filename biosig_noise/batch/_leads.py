"""What one result is made from: a channel or several simultaneous ones, and an accelerometer."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from .._validation import Modality
from ..io import (
    Recording,
    Selection,
    acceleration_files,
    acceleration_in,
    as_acceleration,
    as_signal,
)
from ._inputs import OpenFile, one_line

_MOST_NAMED = 3
_FEW_SAMPLES = 100_000  # which are read once, and not anew for each use


@dataclass(frozen=True, eq=False)
class Leads:
    """One channel, or several of one modality, rate, length and start."""

    chosen: list[Selection]
    modality: Modality

    @property
    def names(self) -> list[str]:
        """The channels' names."""
        return [own.name for own in self.chosen]

    @property
    def name(self) -> str:
        """The result's name, which no other group of the same file has."""
        if len(names := self.names) <= _MOST_NAMED:
            return " + ".join(names)
        return f"{names[0]} to {names[-1]} ({len(names)} channels)"

    def open(self) -> list[Recording]:
        """Return the channels, left on disk if they are long and their format allows."""
        opened = (x.open() if len(x.samples) > _FEW_SAMPLES else x.read() for x in self.chosen)
        return [replace(own, modality=self.modality, modality_is_guess=False) for own in opened]


def simultaneous(channels: Iterable[Leads]) -> list[Leads]:
    """Join the channels that can be assessed together. One with no partner stays alone."""
    groups = defaultdict(list)
    for leads in channels:
        (own,) = leads.chosen
        groups[leads.modality, own.rate, own.samples, own.start_time].append(own)
    # In the file's order, so that the order in which they were asked for changes nothing.
    return [Leads(sorted(own, key=lambda x: x.position), key[0]) for key, own in groups.items()]


class Accelerometer(NamedTuple):
    """The one that belongs to a recording, if any. Whatever is wrong with it fails no file."""

    axes: list[Recording] | None = None
    name: str = ""  # of its channels or, if it has one, of its own file
    has_file: bool = False
    fault: str = ""  # why it is left out

    @classmethod
    def of(cls, opened: OpenFile, address: str) -> "Accelerometer":
        """Find it among a recording's channels, or beside its file."""
        try:
            if not (found := acceleration_in(opened.source, address)):
                return cls()
            axes = [axis.open() for axis in found]
        except (ValueError, OSError) as error:
            return cls(fault=one_line(error))
        if found[0].source is opened.source:
            return cls(axes, ", ".join(axis.name for axis in found))
        return cls(axes, acceleration_files(address)[0].name, has_file=True)

    def beside(self, recording: Recording) -> "Accelerometer":
        """Return it if it is fast enough and covers a channel, and otherwise why not."""
        if self.axes:
            signal = as_signal(recording)
            try:
                as_acceleration(self.axes, None, signal)
            except ValueError as error:  # Its second sentence is a remedy for callers of `assess`.
                return Accelerometer(fault=f"{one_line(error).partition('. ')[0]}.")
        return self
