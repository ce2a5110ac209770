"""Times that tell when a packet of samples arrived, and not when each sample was taken.

A logger spreads a packet's samples between two arrivals, or dates them back from one. Either way
the rows run late and early by turns, but always return to the device's steady schedule. Lost
samples put all later rows behind it, and a sensor that really samples unevenly strays from it.

Here a row's delay is how far it is behind that schedule, in periods.
"""

from typing import NamedTuple

import numpy as np

from ..._validation import Floats

CLOCK_DRIFT = 1e-4  # Between a sensor's crystal and its logger's.
FEWEST_ROWS = 64
LONGEST_PACKET = 256  # Rows; a longer one is still found if it is dated back.
CATCH_UP_ROWS = 1024  # A delay that outlasts these is a loss.
SMALL_STEP = 4  # Periods by which a logger may set its clock back.


class Schedule(NamedTuple):
    """Each row's place among regular samples."""

    period: float
    positions: Floats
    jitter: float  # How much the delay changes between packets.


def comes_in_packets(times: Floats, period: float) -> bool:
    """Tell whether the times run straight for stretches, and bend or jump between them."""
    # Rounding hides slight corners, and the mean of eight rows takes most of it out.
    plain, smooth = _bends(times), _bends(np.convolve(times, np.full(8, 1 / 8), "valid"))
    for bends, rounding in (plain, period / 3), (smooth, period / 6):
        # Random steps give a ratio of 3 to 5, and a smooth drift less.
        if any(large > max(rounding, 7 * usual) for usual, large in bends[:8]):
            return True
    # The bends of packets grow with the lag, and then stop. So do those of a rate that swings
    # slowly, but they are more alike.
    return any(
        large > max(period / 3, 3 * plain[0, 1], 2.5 * usual * (i > 5))
        and plain[i : max(i + 3, 8), 1].max() < 1.35 * large
        for i, (usual, large) in enumerate(plain[:-2])
    )


def _bends(times: Floats) -> Floats:
    """Return the usual and the large second difference of the times, at lags of 1, 2, 4... rows."""
    lags = [lag for lag in 2 ** np.arange(11) if len(times) > 16 * lag]
    bends = (np.abs(times[2 * lag :] - 2 * times[lag:-lag] + times[: -2 * lag]) for lag in lags)
    return np.reshape([np.quantile(x, [0.4, 0.9]) for x in bends], (-1, 2))


def steady_schedule(times: Floats) -> Schedule | None:
    """Return the schedule that the rows keep returning to, if there is one."""
    # Slow to load, and few tables need it.
    from scipy.ndimage import maximum_filter1d, minimum_filter1d

    count, steps = len(times), np.diff(times)
    lag = min(LONGEST_PACKET // 2, count // 8)
    if count < FEWEST_ROWS or (rough := np.median(times[lag:] - times[:-lag]) / lag) <= 0:
        return None
    runs_back, reach = steps.min() < 0, min(CATCH_UP_ROWS, count // 3)
    is_unsorted = runs_back and np.diff(np.sort(times)).min() > 0.75 * rough
    if is_unsorted or steps.min() < -reach * rough:
        return None

    rows = np.arange(count, dtype=np.float64)
    period, positions = float(rough), rows
    # The rows of a packet that is spread over a loss say nothing of the schedule.
    is_close = np.append(True, steps < 1.5 * rough)
    if is_close.mean() < 0.5:
        return None
    for _ in range(3):  # The period and the losses each sharpen the other.
        delays = times / period - rows
        # A loss never makes a row early, so the falls of the delay show the jitter alone.
        falls = maximum_filter1d(delays, reach, mode="nearest", origin=(reach - 1) // 2) - delays
        noise = max(1.25 * np.quantile(falls, 0.9), min(falls.max(), SMALL_STEP), 0.5)
        floor = minimum_filter1d(delays, reach, mode="nearest", origin=-(reach // 2))
        positions = rows + np.cumsum(_losses(delays, floor, noise, reach))
        centred = positions[is_close] - positions[is_close].mean()
        period = float(np.sum(centred * times[is_close]) / np.sum(centred**2))
        if not 0.9 < period / rough < 1.1:
            return None

    delays, lag = (times / period - positions)[is_close], min(LONGEST_PACKET, count // 16)
    jitter = float(np.quantile(np.abs(delays[lag:] - delays[:-lag]), 0.9))
    # Over the whole recording, the delay varies little more than from one packet to the next.
    slack = SMALL_STEP + CLOCK_DRIFT * count
    returns = np.ptp(np.quantile(delays, [0.1, 0.9])) <= 2 * jitter + slack / 2
    keeps_floor = np.ptp(minimum_filter1d(delays, reach)) <= 3 * jitter + slack
    catches_up = runs_back or falls.max() > 0.75
    if steps.min() > period / 4 and _wanders(delays):
        return None
    jitter = max(jitter, min(falls.max(), SMALL_STEP))
    return Schedule(period, positions, jitter) if returns and keeps_floor and catches_up else None


def _wanders(delays: Floats) -> bool:
    """Tell whether the delay drifts on like a random walk, as that of a camera's frames does.

    Between two rows it changes in proportion to their distance while the rate holds. From there on,
    the change stays the same for packets, since a late one is followed by one that catches up.
    """
    lags = [lag for lag in 2 ** np.arange(13) if len(delays) > 3 * lag]
    changes = np.array([np.abs(delays[lag:] - delays[:-lag]).mean() for lag in lags])
    has_slowed = (changes[:-1] > 0.5) & (changes[1:] < 1.65 * changes[:-1])
    later = changes[has_slowed.argmax() + 1 :]
    # Arrivals may wander a little too, but many packets then still come at about the mean rate.
    strays = np.abs(delays[4:] - delays[:-4])
    most = 1.25 if np.quantile(strays, 0.25) > 0.6 * strays.mean() else 3
    return bool(has_slowed.any() and later.max() > most * later[0] + CLOCK_DRIFT * lags[-1])


def _losses(delays: Floats, floor: Floats, noise: float, reach: int) -> Floats:
    """Return how many samples are lost before each row. `floor` is the least delay to come."""
    # The floor rises in one step or, if a packet is spread over the loss before it, in many.
    rises = np.diff(floor)
    firsts, ends = np.flatnonzero(np.diff(rises > 0.25, prepend=0, append=0)).reshape(-1, 2).T
    is_loss = floor[ends] - floor[firsts] > noise
    firsts, ends = firsts[is_loss], ends[is_loss]
    lost = np.zeros(len(delays))
    for before, first, end, after in zip([0, *ends], firsts, ends, [*firsts[1:], len(delays)]):  # noqa: B905
        earlier = np.median(delays[max(before, first - reach) : first + 1])
        later = np.median(delays[end : min(after + 1, end + reach)])
        is_steep = rises[first:end] >= rises[first:end].max() / 2
        lost[first + 1 + is_steep.argmax()] = np.rint(later - earlier) * (later - earlier > noise)
    return lost
