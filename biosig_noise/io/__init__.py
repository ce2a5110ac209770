"""Read recordings from files and from PhysioNet."""

from ._read import list_channels, read_recording
from ._recording import Recording

__all__ = ["Recording", "list_channels", "read_recording"]
