"""Bounding boxes of groups of fitted rows, for rejecting outliers and scoring clusters."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from .._validation import Array, Floats, Indices
from ..metrics import undefined_score
from ._partition import group_means

# The margin around a group's box. It keeps 99% of a clean record's later windows.
_OWN_RADII = 1.5
_TOTAL_RADII = 0.25  # For groups too small to have a radius.
_ON_UNIT_SCALE = 0.5  # Scores from 0 to 1 barely vary in one clean record, but do between people.

# What a cluster must take off the mean squared distance, for features from 0 to 1. Those of any
# other scale are measured in `_VARIANCES` times their total variance.
_PRICE, _VARIANCES = 0.007, 3.0


@dataclass(frozen=True)
class Extent:
    """For each group of rows: their mean and number, their bounding box, and their scatter."""

    points: Floats
    weights: Floats
    low: Floats
    high: Floats
    scatter: Floats  # The sum of the squared distances from the mean.

    @classmethod
    def of_rows(cls, X: Floats, weights: Floats | None = None) -> Self:
        """Return a group for each row."""
        return cls(X, np.ones(len(X)) if weights is None else weights, X, X, np.zeros(len(X)))

    def __add__(self, other: Self) -> Self:
        names = [field.name for field in fields(self)]
        return type(self)(*(np.concatenate([getattr(self, x), getattr(other, x)]) for x in names))

    def merged(self, groups: Indices) -> Self:
        """Merge the groups that have the same id in `groups`. No id may be unused."""
        points, weights = group_means(self.points, groups, self.weights)
        order = np.argsort(groups, kind="stable")
        firsts = np.searchsorted(groups[order], np.arange(len(points)))
        low = np.minimum.reduceat(self.low[order], firsts)
        high = np.maximum.reduceat(self.high[order], firsts)
        shifts = self.weights * ((self.points - points[groups]) ** 2).sum(axis=1)
        scatter = np.bincount(groups, self.scatter + shifts).astype(np.float64)
        return type(self)(points, weights, low, high, scatter)

    @property
    def is_on_unit_scale(self) -> bool:
        """Whether the features are scores from 0 to 1, as the SQIs are."""
        return bool(self.low.min() == 0 and self.high.max() <= 1)

    def is_near(self, X: Floats, among: Array) -> Array:
        """Tell which rows lie in or around the box of a group that `among` marks."""
        whole = self.merged(np.zeros(len(self.points), np.intp))
        least = max(_TOTAL_RADII * whole._radii[0], _ON_UNIT_SCALE * self.is_on_unit_scale)
        margins = np.maximum(_OWN_RADII * self._radii, least)
        is_near = np.zeros(len(X), dtype=bool)
        for group in np.flatnonzero(among):
            outside = X - X.clip(self.low[group], self.high[group])
            is_near |= np.hypot.reduce(outside, axis=1, initial=0) <= margins[group]
        return is_near

    def fit_of(self, X: Floats, groups: Indices, weights: Floats | None) -> float:
        """Return how near rows lie to their groups' means, less a price for each group."""
        known = (groups >= 0) if weights is None else (groups >= 0) & (weights > 0)
        if not known.any():
            return undefined_score("Every scored window has a gap")
        whole = self.merged(np.zeros(len(self.points), np.intp))
        is_on_unit_scale = self.low.min() >= 0 and 0.1 < self.high.max() <= 1
        scale = 1.0 if is_on_unit_scale else _VARIANCES * whole._radii[0] ** 2 or 1.0
        squares = ((X[known] - self.points[groups[known]]) ** 2).sum(axis=1)
        distortion = np.average(squares, weights=None if weights is None else weights[known])
        return float(-distortion / scale - _PRICE * len(self.points))

    @property
    def _radii(self) -> Floats:
        return np.sqrt(self.scatter / self.weights)
