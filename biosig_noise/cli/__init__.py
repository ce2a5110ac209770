"""The ``biosig-noise`` command."""

from ._run import main

__all__ = ["main"]
