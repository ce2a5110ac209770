"""Which files and channels a user means."""

import logging
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from .._files import PathLike, local_path
from .._validation import Modality, check_fs, check_modality
from ..io import describe_channels, find_recordings, guess_modality
from ..io._channels import unique_names
from ..io._formats import check_path, is_remote, open_source
from ..io._read import Selection, select_in
from ..io._wfdb import header_beside

LOGGER = logging.getLogger("biosig_noise")

Paths = PathLike | Iterable[PathLike]
Channel = str | int

_SAYS_NOTHING = re.compile(
    r"(channel|ch|value|data|signal|sample|amplitude|voltage|v|x|y)s?[ _]?\d* ?([\[(].*)?"
)


class Input(NamedTuple):
    """A recording."""

    name: str  # as the user would write it
    address: str  # the same for every spelling, and from any folder

    @classmethod
    def of(cls, path: PathLike) -> "Input":
        """Locate a recording, which need not exist."""
        name = check_path(path)
        if is_remote(name):
            return cls(name, name)
        file = local_path(name)
        file = header_beside(file) or file
        # The file itself is not resolved: a link's own name and neighbours tell its format.
        return cls(name, str(file.parent.resolve() / file.name))

    @property
    def stem(self) -> str:
        """The file's name without its suffixes."""
        return Path(self.address.removesuffix(".gz")).stem


def find_inputs(paths: Paths, is_result: Callable[[Path], bool] = lambda _: False) -> list[Input]:
    """Return each recording once: those named, and those found in the folders named."""
    inputs: dict[str, Input] = {}
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    if not isinstance(given, Iterable):
        raise TypeError(f"paths must be a file, a folder, or a list of them; got {paths!r}.")
    for path in map(check_path, given):
        files: list[PathLike] = [path]
        if local_path(path).is_dir() and not header_beside(local_path(path)):
            # An empty folder stays in the list, so that it is reported as a failure.
            files = [file for file in find_recordings(path) if not is_result(file)] or files
        for found in map(Input.of, files):
            inputs.setdefault(found.address, found)
    if not inputs:
        raise ValueError("There are no files to read. Pass at least one file or folder.")
    return list(inputs.values())


class OpenFile:
    """A recording whose channels are chosen by their names, unless the user names them."""

    def __init__(self, file: Input, modality: str | None, fs: float | None) -> None:
        self._file, self._fs = file, None if fs is None else check_fs(fs)
        self._modality = None if modality is None else check_modality(modality)
        if Path(file.address).is_dir():
            raise FileNotFoundError(
                "This is a folder, or one in which no recording was found. Name a file: WFDB, "
                "EDF, BDF, .acq, .npy or delimited text."
            )
        self._source = open_source(file.address, self._fs)
        self.names = unique_names(self._source.names)
        self._kinds = list(map(guess_modality, self.names))
        # A lone "V" is as likely volts as a chest lead.
        is_vague = _SAYS_NOTHING.fullmatch(self.names[0].casefold())
        self._is_lone_and_vague = len(self.names) == 1 and bool(is_vague)

    def picks(self) -> list[str]:
        """Return the ECG and PPG channels; only those of the modality, if that was given."""
        wanted = [self._modality] if self._modality else ["ecg", "ppg"]
        picks = [name for name in self.names if guess_modality(name) in wanted]
        if self._is_lone_and_vague or (self._modality and self._kinds == [None]):
            picks = self.names
        if not picks:
            raise ValueError(
                f"No channel is named like {' or '.join(map(str.upper, wanted))}. Pass as channel "
                f"one of {', '.join(map(repr, self.names))}, and its modality."
            )
        return picks

    def select(self, channel: Channel | None) -> tuple[Selection, Modality]:
        """Return a channel, by default the first of the picks, and its modality."""
        channel = self.picks()[0] if channel is None else channel
        if isinstance(channel, str) and channel.isdecimal() and channel not in self.names:
            channel = int(channel)  # as a command line gives an index
        chosen = select_in(self._source, self._file.name, channel, self._fs)
        guesses = [self._kinds[chosen.position], guess_modality(self._file.stem)]
        first, second = guesses[::-1] if self._is_lone_and_vague else guesses
        modality = self._modality or first or second
        if modality is None:
            raise ValueError(
                f"The name of channel {chosen.name!r} does not tell whether it is an ECG or a "
                "PPG. Pass the modality."
            )
        return chosen, modality


def one_line(error: Exception) -> str:
    """Return an error's message, and its type if it is not one that bad input explains."""
    text = " ".join(str(error).split())
    return text if isinstance(error, ValueError | OSError) else f"{type(error).__name__}: {text}"


def describe_files(paths: Paths, fs: float | None = None) -> pd.DataFrame:
    """Tabulate the channels of many recordings.

    Parameters
    ----------
    paths : str, path-like or list of them
        Recordings, and folders to search for them.
    fs : float, optional
        The sampling rate in Hz, used only where a file does not settle it.

    Returns
    -------
    pandas.DataFrame
        The columns of `describe_channels`, with ``file`` and ``error``. A file that cannot be
        read has one row, with the error.
    """
    fs = None if fs is None else check_fs(fs)
    rows: list[dict[str, object]] = []
    for file in find_inputs(paths):
        try:
            channels = describe_channels(file.address, fs).to_dict("records")
            rows += [{"file": file.name, **channel, "error": ""} for channel in channels]
        except Exception as error:  # whatever is wrong with one file, the rest go on
            LOGGER.error("%s: %s", file.name, one_line(error))
            rows.append({"file": file.name, "error": one_line(error)})
    columns = ["file", "channel", "modality", "fs", "unit", "samples", "duration", "error"]
    return pd.DataFrame(rows, columns=columns).astype({"samples": "Int64"})
