"""The two places that hold a record's files: a local folder, and one on PhysioNet."""

import io
import re
from pathlib import Path
from typing import IO, Any

TIMEOUT = 15.0  # seconds
VERSION = r"\d+(?:\.\d+)+"


class LocalFolder:
    """A folder on disk."""

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()

    def locate(self, file: str) -> str:
        """Return a file's path."""
        return str(self._path / file)

    def read(self, file: str) -> bytes:
        """Return a file's content."""
        return self._existing(file).read_bytes()

    def size(self, file: str) -> int:
        """Return a file's size in bytes."""
        return self._existing(file).stat().st_size

    def read_part(self, file: str, offset: int, size: int) -> bytes:
        """Return up to `size` of a file's bytes."""
        with self.open(file) as stream:
            stream.seek(offset)
            return stream.read(size)

    def open(self, file: str) -> IO[bytes]:
        """Open a file."""
        return self._existing(file).open("rb")

    def _existing(self, file: str) -> Path:
        if not (self._path / file).is_file():
            raise FileNotFoundError(
                f"{self.locate(file)} is missing, but the record's header names it. Copy all the "
                "record's files into that folder, under their original names."
            )
        return self._path / file


class PhysioNetFolder:
    """A folder of a database on PhysioNet, or on the mirror that wfdb is set to use."""

    def __init__(self, database: str, *subfolders: str) -> None:
        if not (subfolders and re.fullmatch(VERSION, subfolders[0])):
            subfolders = (_latest_version(database), *subfolders)
        self._path = "/".join((database, *subfolders))
        self._last = "", b""

    def locate(self, file: str) -> str:
        """Return a file's URL."""
        from wfdb.io.download import config

        return f"{config.db_index_url.rstrip('/')}/{self._path}/{file}"

    def read(self, file: str) -> bytes:
        """Return a file's content."""
        return _request("GET", self.locate(file)).content

    def size(self, file: str) -> int:
        """Return a file's size in bytes."""
        headers = _request("HEAD", self.locate(file)).headers
        return int(headers.get("Content-Length") or len(self.read(file)))

    def read_part(self, file: str, offset: int, size: int) -> bytes:
        """Return up to `size` of a file's bytes."""
        response = _request("GET", self.locate(file), Range=f"bytes={offset}-{offset + size - 1}")
        is_part = response.status_code == 206  # A server may ignore the range.
        return response.content[0 if is_part else offset :][:size]

    def open(self, file: str) -> IO[bytes]:
        """Download a whole file, unless it is the same as last time, and open it."""
        if (last := self._last)[0] != file:
            self._last = last = file, self.read(file)
        return io.BytesIO(last[1])


Folder = LocalFolder | PhysioNetFolder


def _latest_version(database: str) -> str:
    # wfdb's own look-up and downloads need its extra "cloud", with two more libraries.
    from wfdb.io.download import PN_CONTENT_URL

    url = f"{PN_CONTENT_URL}{database}/"
    if found := re.search(rf"Version:\s*({VERSION})", _request("GET", url).text):
        return found[1]
    raise ConnectionError(
        f"{url} states no version. Put one in the name, as in 'physionet:{database}/1.0.0/...'."
    )


def _request(method: str, url: str, **headers: str) -> Any:
    import requests

    try:
        # Uncompressed, or Content-Length would not be the file's size.
        response = requests.request(
            method, url, headers={"Accept-Encoding": "identity", **headers}, timeout=TIMEOUT
        )
        if response.status_code == 404:
            raise FileNotFoundError(
                f"{url} does not exist. Check the database, version and record on PhysioNet."
            )
        if response.status_code in (401, 403):
            raise PermissionError(
                f"Access to {url} is restricted. Download the record with your PhysioNet account, "
                "and pass its local path."
            )
        response.raise_for_status()
    except requests.RequestException as error:
        raise ConnectionError(
            f"Could not download {url} ({error}). Check the connection and try again, or download "
            "the record yourself and pass its local path."
        ) from error
    return response
