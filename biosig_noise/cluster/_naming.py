"""Which class each cluster stands for."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from .._validation import Array, Floats, Indices
from ..labels import ClassName, check_class, decode_labels, encode_labels


@dataclass(frozen=True)
class Naming:
    """The labels that each cluster's members have, and the names that a user chose."""

    votes: list[dict[ClassName, float]]
    chosen: dict[int, ClassName] = field(default_factory=dict)

    @classmethod
    def from_labels(
        cls, ids: Indices, labels: Array, n_clusters: int, weights: Floats | None = None
    ) -> Self:
        """Count the labelled members of each cluster."""
        classes, codes = encode_labels(labels)
        known = (ids >= 0) & (codes >= 0)
        counts = np.zeros((n_clusters, len(classes)))
        np.add.at(counts, (ids[known], codes[known]), 1 if weights is None else weights[known])
        return cls([dict(zip(classes.tolist(), row, strict=True)) for row in counts.tolist()])

    def merged(self, groups: Indices, n_groups: int) -> Self:
        """Return the votes of groups of clusters."""
        votes: list[Counter[Any]] = [Counter() for _ in range(n_groups)]
        for group, own in zip(groups.tolist(), self.votes, strict=True):
            votes[group].update(own)
        return type(self)([dict(counter) for counter in votes])

    def __add__(self, other: Self) -> Self:
        n = len(self.votes)
        return type(self)(self.votes + other.votes).merged(np.arange(2 * n) % n, n)

    def renamed(self, mapping: Any) -> Self:
        """Return this naming with a user's choices on top."""
        if not isinstance(mapping, Mapping):
            raise ValueError(
                f"Pass a dict from cluster id to label, like {{0: Label.CLEAN}}; got {mapping!r}."
            )
        for cluster in mapping:
            if cluster not in range(len(self.votes)):
                raise ValueError(
                    f"There is no cluster {cluster!r}. The keys are cluster ids, from 0 to "
                    f"{len(self.votes) - 1}, and the values are their labels."
                )
        chosen = {int(cluster): check_class(name) for cluster, name in mapping.items()}
        return type(self)(self.votes, self.chosen | chosen)

    def resolve(self) -> tuple[Array, Array, Floats, Floats]:
        """Return the classes, and each cluster's label, class probabilities and purity."""
        seen = [*(name for votes in self.votes for name in votes), *self.chosen.values()]
        classes, _ = encode_labels(np.array(seen, dtype=object))
        counts = np.array([[votes.get(name, 0) for name in classes] for votes in self.votes])
        codes = np.full(len(counts), -1)
        shares = np.full(counts.shape, np.nan)
        for cluster in np.flatnonzero(counts.any(axis=1)).tolist():
            shares[cluster] = counts[cluster] / counts[cluster].sum()
            # A tie goes to the class that sorts last, so it never makes a cluster clean.
            codes[cluster] = np.flatnonzero(counts[cluster] == counts[cluster].max())[-1]
        proba = shares.copy()
        for cluster, name in self.chosen.items():
            is_named = classes == name
            codes[cluster] = is_named.argmax() if is_named.any() else -1
            proba[cluster] = is_named if is_named.any() else np.nan
        purity = [shares[i, code] if code >= 0 else np.nan for i, code in enumerate(codes)]
        return classes, decode_labels(classes, codes), proba, np.array(purity)
