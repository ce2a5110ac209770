"""The one place for checks of parameters, shapes and models, and for their messages."""

from .arrays import (
    Array,
    Floats,
    Indices,
    as_numbers,
    as_recording,
    as_recordings,
    as_weights,
    as_windows,
    layout_hint,
)
from .models import describe, final_step, flat_steps, is_unnamed, refuse_unnamed
from .parameters import (
    Modality,
    check_choice,
    check_count,
    check_fs,
    check_modality,
    check_seconds,
)

__all__ = [
    "Array",
    "Floats",
    "Indices",
    "Modality",
    "as_numbers",
    "as_recording",
    "as_recordings",
    "as_weights",
    "as_windows",
    "check_choice",
    "check_count",
    "check_fs",
    "check_modality",
    "check_seconds",
    "describe",
    "final_step",
    "flat_steps",
    "is_unnamed",
    "layout_hint",
    "refuse_unnamed",
]
