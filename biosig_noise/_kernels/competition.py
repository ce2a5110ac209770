"""One pass of competitive learning."""

import numpy as np

from .._validation import Floats, Indices
from .jit import finite_kernel


@finite_kernel
def compete(rows: Floats, order: Indices, units: Floats) -> Indices:
    """Move the nearest unit towards each row in turn, and return how many each unit won.

    A unit's step shrinks with its wins, so that it ends at the mean of its start and its rows.
    """
    wins = np.zeros(len(units), np.intp)
    for r in order:
        row, winner, least = rows[r], 0, 0.0
        for u in range(len(units)):
            distance = 0.0
            for d in range(len(row)):
                distance += (units[u, d] - row[d]) ** 2
            if u == 0 or distance < least:
                winner, least = u, distance
        wins[winner] += 1
        for d in range(len(row)):
            units[winner, d] += (row[d] - units[winner, d]) / (wins[winner] + 1)
    return wins
