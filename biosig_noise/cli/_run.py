"""The command's entry point."""

from collections.abc import Sequence

from ._parser import make_parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = vars(make_parser().parse_args(arguments))
    from ._commands import run  # only now, so that --help and a slip wait for no import

    return run(**options)
