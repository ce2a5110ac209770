"""A file as lines of text."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from .._decoding import check_gzip, check_unpacked
from .._signatures import READABLE, SIGNATURE_BYTES, format_of

HEAD_BYTES = 2**18
MAX_BYTES = 16 * 10**9
# Left to choose among all, the detector takes a lone "µ" amid digits for part of a Chinese letter.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
# Text has none of these, but for a stray one from a serial line. Of random bytes, a tenth are.
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")


class BinaryError(ValueError):
    """The file is not text, nor of any known format."""


class Lines:
    """Text in memory, and the lines at its head."""

    plain_path: Path | None = None  # Of a file that pandas can read as it is.

    def __init__(self, name: str, text: str = "") -> None:
        self.name, self._text = name, text.encode()
        with self.lines() as stream:
            head = stream.read(HEAD_BYTES) + stream.readline(HEAD_BYTES)
        self.is_all_head = len(head) < HEAD_BYTES
        self.head = head.removeprefix("\ufeff").split("\n")

    @contextmanager
    def lines(self, first: int = 0) -> Iterator[IO[str]]:
        """Open the text at a line, counted from 0."""
        with self._open() as stream:
            for _ in range(first):
                stream.readline()
            yield stream

    def error(self, problem: str, line: int | None = None) -> ValueError:
        """Return an error about the text, or about a line of it, counted from 0."""
        return ValueError(f"{self.name}{'' if line is None else f', line {line + 1}'}: {problem}")

    def _open(self) -> Any:
        return io.TextIOWrapper(io.BytesIO(self._text), encoding="utf-8")


class TextFile(Lines):
    """A text file, plain or gzipped."""

    def __init__(self, path: Path) -> None:
        from charset_normalizer import from_bytes

        self.name, self._path = str(path), path.absolute()
        check_unpacked(path, path.stat().st_size, MAX_BYTES)
        with path.open("rb") as stream:
            self._is_packed = format_of(stream.read(SIGNATURE_BYTES)) == "gzip"
        if self._is_packed:
            check_gzip(path)
        with self._open("rb") as stream:
            # Whole lines. In UTF-16, the end of one has a second byte.
            head = stream.read(HEAD_BYTES) + stream.readline(HEAD_BYTES)
            head += b"\0" * (stream.read(1) == b"\0" and len(head) % 2)
        if name := format_of(head[:4096]):
            remedy = "Unpack it first. " * (self._is_packed or name == "zip")
            raise self.error(f"its format is {name}, not delimited text. {remedy}{READABLE}")
        match = from_bytes(head, cp_isolation=ENCODINGS, threshold=10).best()
        filled = str(match).rstrip("\0")  # Loggers pad their files.
        if match is None or len(_CONTROL.findall(filled)) > max(2, len(filled) / 200):
            raise BinaryError(
                f"{path}: it is binary, in an unknown format, and has no rows of numbers. "
                f"{READABLE}"
            )
        self._encoding = match.encoding
        has_plain_ends = head.rstrip(b"\r").count(b"\r") == head.count(b"\r\n")
        if self._encoding == "utf_8" and has_plain_ends and not self._is_packed:
            self.plain_path = self._path
        super().__init__(self.name)

    @contextmanager
    def _open(self, mode: str = "rt") -> Iterator[IO[Any]]:
        opener: Any = gzip.open if self._is_packed else open
        options = {"encoding": self._encoding, "errors": "replace"} if mode == "rt" else {}
        try:
            with opener(self._path, mode, **options) as stream:
                yield stream
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise self.error("the archive is truncated or damaged. Copy it again.") from None
