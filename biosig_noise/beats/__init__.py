"""Heartbeats: find them, group them by shape, and classify them."""

from ._detect import detect_beats

__all__ = ["detect_beats"]
