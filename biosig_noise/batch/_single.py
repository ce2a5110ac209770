"""What the jobs on one channel of one file share."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from .._files import PathLike, check_free, write_file
from .._validation import Modality, check_fs
from ..io import Selection
from ._inputs import LOGGER, InputFile, OpenFile
from ._names import file_name, make_folder

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def log_choice(file: InputFile, opened: OpenFile, chosen: Selection, kind: Modality) -> None:
    """Say which channel is worked on, once nothing refuses it."""
    check_fs(chosen.rate, kind)
    others = ", ".join(name for name in opened.names if name != chosen.name)
    skipped = f"; skipped {others}" if others else ""
    LOGGER.info("%s: using %s (%s)%s", file.name, chosen.name, kind.upper(), skipped)


def targets(
    out: PathLike, file: InputFile, channel: str, endings: Sequence[str], *, overwrite: bool
) -> list[Path]:
    """Return the files to write, having checked before any work that all of them may be."""
    stem = make_folder(out) / f"{file_name(file.stem)}_{file_name(channel)}"
    return [check_free(f"{stem}{ending}", overwrite=overwrite) for ending in endings]


def write_figure(figure: "Figure", path: Path, *, overwrite: bool) -> None:
    """Save a figure in the format that its suffix names."""
    picture = BytesIO()
    figure.savefig(picture, format=path.suffix[1:] or "png", dpi=120)
    write_file(path, picture.getvalue(), overwrite=overwrite)
