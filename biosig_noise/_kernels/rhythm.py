"""Choosing the run of candidate beats that best fits both their looks and the rhythm."""

import math

import numpy as np

from .._validation import Floats, Indices
from .jit import kernel

#: An interval this many times the usual one is a pause, and costs no more for being longer.
PAUSE = 2.0


@kernel
def best_run(
    times: Floats, gains: Floats, usual: Floats, stiffness: Floats, refractory: float
) -> Indices:
    """Return the candidates with the most gain, less the cost of their intervals.

    An interval costs ``stiffness * log(interval / usual) ** 2``, both taken at its end, and may
    not be shorter than `refractory`. The first beat pays for a pause, unless it comes soon after
    time 0. It is Ellis's dynamic programme for musical beats, with pauses allowed.
    """
    n = len(times)
    total, previous = np.empty(n), np.full(n, -1, np.intp)
    # The best end among the first i candidates, so that a pause needs no search.
    leader = np.full(n + 1, -1, np.intp)
    for i in range(n):
        j, best = i - 1, -np.inf
        while j >= 0 and times[i] - times[j] < max(PAUSE * usual[i], refractory):
            interval = times[i] - times[j]
            if interval >= refractory:
                value = total[j] - stiffness[i] * math.log(interval / usual[i]) ** 2
                if value > best:
                    best, previous[i] = value, j
            j -= 1
        pause = stiffness[i] * math.log(PAUSE) ** 2
        before = leader[j + 1]
        if before >= 0 and total[before] - pause > best:
            best, previous[i] = total[before] - pause, before
        opening = 0.0 if times[i] < usual[i] else -pause
        if opening > best:
            best, previous[i] = opening, -1
        total[i] = best + gains[i]
        record = total[leader[i]] if leader[i] >= 0 else 0.0
        leader[i + 1] = i if total[i] > record else leader[i]
    run, count, i = np.empty(n, np.intp), 0, leader[n]
    while i >= 0:
        run[count], count, i = i, count + 1, previous[i]
    return run[:count][::-1].copy()
