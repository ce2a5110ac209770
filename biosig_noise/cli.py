"""The ``biosig-noise`` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from . import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="biosig-noise", description="Find and name the noise in ECG and PPG recordings."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    demo = commands.add_parser("demo", help="label a simulated recording, score it and plot it")
    demo.add_argument("--modality", choices=["ecg", "ppg"], default="ecg", type=str.lower)
    demo.add_argument(
        "--out",
        type=Path,
        help="where to save the plot (default: biosig_noise_demo.png, numbered if that is taken)",
    )
    demo.add_argument("--overwrite", action="store_true", help="replace --out if it exists")
    options = parser.parse_args(arguments)

    from ._demo import run_demo  # not at the top, so that --help need not load matplotlib

    try:
        table, path = run_demo(options.modality, options.out, overwrite=options.overwrite)
    except (OSError, ValueError) as error:
        print(f"biosig-noise: {error}", file=sys.stderr)
        return 1
    print(table)
    print(f"Saved the plot as {path}", file=sys.stderr)
    return 0
