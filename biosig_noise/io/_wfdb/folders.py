"""The two places that hold a record's files: a local folder, and one on PhysioNet."""

import re
from pathlib import Path
from typing import Any

TIMEOUT = 15.0  # seconds
VERSION = r"\d+(?:\.\d+)+"


class LocalFolder:
    """A folder on disk."""

    def __init__(self, path: Path) -> None:
        # Absolute, so that wfdb cannot take it for the address of a cloud store.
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

    def wfdb_arguments(self, record: str) -> dict[str, str]:
        """Return the arguments that lead wfdb to a record."""
        return {"record_name": self.locate(record)}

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

    def wfdb_arguments(self, record: str) -> dict[str, str]:
        """Return the arguments that lead wfdb to a record."""
        return {"record_name": record, "pn_dir": self._path}


Folder = LocalFolder | PhysioNetFolder


def _latest_version(database: str) -> str:
    # wfdb.io.download.get_version reads the same page, but without a timeout.
    from wfdb.io.download import PN_CONTENT_URL

    url = f"{PN_CONTENT_URL}{database}/"
    if found := re.search(rf"Version:\s*({VERSION})", _request("GET", url).text):
        return found[1]
    raise ConnectionError(
        f"{url} states no version. Put one in the name, as in 'physionet:{database}/1.0.0/...'."
    )


def _request(method: str, url: str) -> Any:
    import requests

    try:
        # Uncompressed, or Content-Length would not be the file's size.
        response = requests.request(
            method, url, headers={"Accept-Encoding": "identity"}, timeout=TIMEOUT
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
        raise download_error(url, error) from error
    return response


def download_error(url: str, cause: Exception) -> ConnectionError:
    """Return the error for a transfer that failed."""
    return ConnectionError(
        f"Could not download {url} ({cause}). Check the connection and try again, or download the "
        "record yourself and pass its local path."
    )
