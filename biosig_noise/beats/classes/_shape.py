"""Morphology features: each beat against a template of the patient's dominant beat."""

import numpy as np

from ..._validation import Array, Floats
from ...preprocessing import ramp
from .._running import running
from .._waves import offsets_between
from ._peers import nearest_beats
from ._products import products

OFFSETS = offsets_between(0.28, 0.33)

_P_WAVE, _QRS, _T_WAVE = OFFSETS <= -0.07, np.abs(OFFSETS) <= 0.1, OFFSETS > 0.1
_NEARBY = 31  # beats
_PEERS = 12


def dominant_beats(waves: Floats, rr_ratio: Floats) -> Array:
    """Mark the beats of the patient's own shape: a common one that is on time and narrow.

    It need not be the commonest, which in some patients is ectopic.
    """
    complexes = _unit(_centred(waves[:, _QRS]))
    similar = products(complexes[:: -(-len(complexes) // 300)], complexes) > 0.93
    values = np.array([np.ones_like(rr_ratio), rr_ratio, np.log(_width(complexes))])
    sizes, ratios, widths = products(similar, values).T
    sizes = sizes.clip(1)
    score = np.log(sizes) + 5 * np.minimum(ratios / sizes, 0) - 3 * widths / sizes
    best = similar[np.where(sizes < 0.12 * sizes.max(), -np.inf, score).argmax()]
    return best | (_dot(complexes, _unit(_median(complexes[best]))) > 0.9)


def shape_features(waves: Floats, is_dominant: Array, rr_ratio: Floats) -> dict[str, Floats]:
    """Return the features of the QRS complex, the T wave, the P wave and the beat's peers."""
    is_template = is_dominant & (rr_ratio >= min(-0.05, np.median(rr_ratio[is_dominant])))
    templates = _templates(waves, is_template)
    qrs, template_qrs = _centred(waves[:, _QRS]), _centred(templates[:, _QRS])
    t_wave, template_t = _centred(waves[:, _T_WAVE]), _centred(templates[:, _T_WAVE])
    p_wave, template_p = _detrended(waves[:, _P_WAVE]), _detrended(templates[:, _P_WAVE])
    size = _norm(template_qrs)

    def relative_distance(difference: Floats, least: float) -> Floats:
        distance = _norm(difference) / size + least
        return np.log(distance / running(distance, _NEARBY, among=is_template))

    unlikeness = np.log(1.01 - _correlation(qrs, template_qrs))
    p_likeness = _correlation(p_wave, template_p)
    p_steadiness = running(p_likeness, _NEARBY, among=is_template)
    # Beats of one origin look alike, so averaging over the nearest shapes reduces noise.
    peers = nearest_beats(np.column_stack([qrs, t_wave[:, ::2] / 2]), min(_PEERS, len(qrs)))
    return {
        "qrs_unlikeness": unlikeness,
        "qrs_surprise": relative_distance(qrs - template_qrs, 0.03),
        "qrs_size_ratio": np.log(_norm(qrs) / size),
        "qrs_slope_ratio": np.log(_norm(np.diff(qrs)) / _norm(np.diff(template_qrs))),
        "qrs_width": np.log(_width(qrs)),
        "qrs_width_ratio": np.log(_width(qrs) / _width(template_qrs)),
        "qrs_duration": np.log(_duration(waves)),
        "t_surprise": relative_distance(t_wave - template_t, 0.03),
        "noise": np.log(running(_norm(qrs - template_qrs) / size, 15, among=is_dominant) + 0.03),
        "p_likeness": p_likeness,
        "p_steadiness": p_steadiness,
        "p_loss": p_steadiness - p_likeness,
        "p_surprise": relative_distance(p_wave - template_p, 0.005),
        "peer_interval": rr_ratio[peers].mean(axis=1),
        "peer_next_interval": np.r_[rr_ratio[1:], 0][peers].mean(axis=1),
        "peer_p_likeness": _correlation(
            sum(p_wave[x] for x in peers.T) / peers.shape[1], template_p
        ),
        "peer_qrs_unlikeness": unlikeness[peers].mean(axis=1),
    }


def _templates(waves: Floats, is_template: Array) -> Floats:
    """Return the median of the template beats near each beat, which follows a change of posture."""
    chosen = np.flatnonzero(is_template)
    n_parts = -(-len(chosen) // _NEARBY)
    size, n_longer = divmod(len(chosen), n_parts)
    longer, shorter = np.split(chosen, [n_longer * (size + 1)])
    parts = longer.reshape(-1, size + 1), shorter.reshape(-1, size)
    medians = np.concatenate([_median(waves[part]) for part in parts])
    places = np.concatenate([part.mean(axis=1) for part in parts])
    where = np.interp(np.arange(len(waves)), places, np.arange(n_parts))
    before = where.astype(np.intp)
    changes = np.diff(medians, axis=0, append=medians[-1:])
    return medians[before] + (where - before)[:, None].astype(waves.dtype) * changes[before]


def _median(rows: Floats) -> Floats:
    # A vectorised sort is several times as fast as `np.median`.
    columns, n = rows.swapaxes(-1, -2).copy(), rows.shape[-2]
    columns.sort()
    return (columns[..., n // 2] + columns[..., (n - 1) // 2]) / 2


def _centred(rows: Floats) -> Floats:
    return rows - rows.mean(axis=-1, keepdims=True)


def _detrended(rows: Floats) -> Floats:
    line = _unit(_centred(np.arange(rows.shape[1], dtype=rows.dtype)))
    return _centred(rows) - _dot(rows, line)[:, None] * line


def _dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("...i,...i", a, b)


def _norm(rows: Floats) -> Floats:
    return np.sqrt(_dot(rows, rows)) + 1e-9


def _unit(rows: Floats) -> Floats:
    return rows / _norm(rows)[..., None]


def _correlation(a: Floats, b: Floats) -> Floats:
    return _dot(a, b) / (_norm(a) * _norm(b))


def _width(complexes: Floats) -> Floats:
    """Return the norm over the slope's norm: a QRS width that needs no delineation."""
    return _norm(complexes) / _norm(np.diff(complexes))


def _duration(waves: Floats) -> Floats:
    """Return about how many columns hold the middle nine tenths of the slopes' energy."""
    energy = np.diff(waves[:, np.abs(OFFSETS) < 0.13]) ** 2 + 1e-18
    so_far = energy.cumsum(axis=1) / energy.sum(axis=1, keepdims=True)
    return 1 + (ramp(so_far, 0.02, 0.08) * (1 - ramp(so_far, 0.92, 0.98))).sum(axis=1)
