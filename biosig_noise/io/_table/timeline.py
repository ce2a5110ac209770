"""From the times of a table's rows to positions on a regular grid.

A long step in time need not mean lost samples: times are rounded, arrive in batches, or come late
and catch up. So a step is a gap only if the rows after it stay behind their schedule.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..._validation import Array, Floats, Indices
from .._decoding import excess_of_gaps
from .._samples import OtherReading, fingerprint
from .packets import CLOCK_DRIFT, comes_in_packets, steady_schedule

HEAD_ROWS = 100_000
CATCH_UP_ROWS = 32
QUEUE_ROWS = 256  # The same, where rows are often delayed.
MOST_DIGITS = 11  # Times with this many count as unrounded.
LONGEST_BRIDGE = 5  # Periods across which irregular samples are interpolated.


class BackwardsError(ValueError):
    """The times run backwards at a row, and not just by the jitter of packets."""

    def __init__(self, row: int) -> None:
        self.row = row


@dataclass(frozen=True)
class Timeline:
    """Where each row lies, in samples. A period is in the unit of the times."""

    period: float
    tolerance: float  # How far the period may be off, as a share of it.
    positions: Floats  # Whole numbers, unless the rows are irregular.
    gaps: Indices  # The rows after which samples are missing; -1 is before the first.
    is_regular: bool = True
    unit: float | None = None  # The seconds in the unit of the times, once that is known.
    at_face_value: "Timeline | None" = None  # For packets, were their times those of the samples.

    @classmethod
    def of_rows(cls, count: int, period: float = 1.0, tolerance: float = 0.0) -> "Timeline":
        """Return the timeline of rows that follow each other without a gap."""
        return cls(period, tolerance, np.arange(count, dtype=np.float64), np.empty(0, np.intp))

    @classmethod
    def of_positions(cls, positions: Floats, period: float, tolerance: float = 0.0) -> "Timeline":
        """Return the timeline of rows at whole positions."""
        return cls(
            period, tolerance, positions, np.flatnonzero(np.diff(positions, prepend=-1) > 1) - 1
        )

    def delayed(self, samples: int) -> "Timeline":
        """Return the same timeline after so many missing samples."""
        if samples < 1:
            return self
        return replace(self, positions=self.positions + samples, gaps=np.append(-1, self.gaps))

    @property
    def length(self) -> int:
        """The number of samples on the grid."""
        return int(self.positions[-1] + 1e-6) + 1

    def rate_error(self, rate: float) -> float:
        """Return by how many Hz rounded times may miss a rate, as 360.004 misses 360."""
        return rate * min(self.tolerance + 1e-9, 0.005)

    def rounded(self, rate: float) -> float:
        """Return the nearest whole rate if the times may as well give that, and else `rate`."""
        return float(round(rate) if abs(rate - round(rate)) <= self.rate_error(rate) else rate)

    def other_readings(
        self, values: Floats, rate: float, others: Sequence["Timeline"] = ()
    ) -> tuple[OtherReading, ...]:
        """Describe the rows as laid out at face value, and on `others`."""
        readings = []
        for other in filter(None, [self.at_face_value, *others]):
            if excess_of_gaps(other.length, len(values)):
                continue
            rows = np.append(np.arange(0, len(values), max(int(rate), 1)), -1)  # One a second.
            samples = other.place(np.asarray(values, np.float64), range(other.length))
            measured = 1 / (other.period * self.unit) if self.unit else rate
            rates = {other.rounded(measured), rate}  # A header or the user may have stated it.
            readings += [
                OtherReading(
                    fingerprint(samples, x), other.positions[rows] / x, self.positions[rows] / rate
                )
                for x in rates
            ]
        return tuple(readings)

    def place(self, values: Floats, samples: range) -> Floats:
        """Return a stretch of the grid, given each row's value."""
        if self.is_regular and not len(self.gaps):
            return values[samples.start : samples.stop].copy()
        if self.is_regular:
            rows = slice(*np.searchsorted(self.positions, [samples.start, samples.stop]))
            placed = np.full(len(samples), np.nan)
            places = self.positions[rows].astype(np.intp)
            places -= samples.start
            placed[places] = values[rows]
        else:
            placed = np.interp(np.arange(samples.start, samples.stop), self.positions, values)
            placed[self.nearest_rows(samples) < 0] = np.nan
        return placed

    def nearest_rows(self, samples: range) -> Indices:
        """Return the row nearest to each sample, or -1 within a gap."""
        grid = np.arange(samples.start, samples.stop, dtype=np.float64)
        between = np.interp(grid, self.positions, np.arange(len(self.positions)))
        rows = np.rint(between).astype(np.intp)
        precedes_gap = np.zeros(len(self.positions), dtype=bool)
        precedes_gap[self.gaps[self.gaps >= 0]] = True
        rows[precedes_gap[between.astype(np.intp)] & (self.positions[rows] != grid)] = -1
        rows[grid < self.positions[0]] = -1
        return rows


def find_timeline(times: Floats) -> Timeline:
    """Lay out times that are not all the same."""
    if (times[1:] < times[:-1]).any():
        if not (steady := _of_packets(times - times[0])):
            raise BackwardsError(int(np.diff(times).argmin()) + 1)
        return steady
    # Most long tables keep to the grid that their head shows, which one pass can confirm.
    if len(times) > 2 * HEAD_ROWS and times[HEAD_ROWS - 1] > times[0]:
        head = _weigh_steps(times[:HEAD_ROWS])
        from .positions import grid_positions

        positions, gaps, farthest = grid_positions(times, head.period)
        period = (times[-1] - times[0]) / positions[-1]
        if head.is_regular and farthest < 0.45 and abs(period / head.period - 1) < 0.005:
            tolerance = 2 * (len(gaps) + 1) * farthest / len(times)
            return Timeline(period, tolerance, positions, gaps)
    return _weigh_steps(times)


def counted_timeline(counts: Floats) -> Timeline | None:
    """Lay out the numbers of rows, of which some were dropped. None if they are no such numbers."""
    steps = np.diff(counts)
    step = steps.min()  # After a decimation such as frame[::4], it is more than 1.
    if step < 1 or step % 1 or (steps % step).any():
        return None
    is_commonest = (
        np.mean(steps == step) > 0.5 or np.unique(steps, return_counts=True)[1].argmax() == 0
    )
    return Timeline.of_positions((counts - counts[0]) / step, step) if is_commonest else None


def _of_packets(times: Floats, at_face_value: Timeline | None = None) -> Timeline | None:
    if not (schedule := steady_schedule(times)):
        return None
    period, positions, jitter = schedule
    timeline = Timeline.of_positions(positions, period)
    tolerance = 2 * (len(timeline.gaps) + 1) * max(jitter, 1) / len(times)
    return replace(timeline, tolerance=tolerance, at_face_value=at_face_value)


def _weigh_steps(times: Floats) -> Timeline:
    origin, times = times[0], times - times[0]
    steps = np.diff(times)
    shortest, longest = steps.min(), steps.max()
    if longest <= 1.001 * shortest:
        return Timeline.of_rows(len(times), steps.mean(), (longest - shortest) / times[-1])

    period = _rough_period(times, steps)
    arrival = _Arrival.of(steps, period)
    anchors = arrival.anchors
    digits = _significant_digits(origin + times[np.flatnonzero(steps)[-1000:] + 1])
    for _ in range(2):
        gaps, lost = _find_gaps(times, steps, period, arrival)
        # As a time of so many digits passes 100 or 1000, it is rounded ten times as coarsely.
        last_digit = _last_digit(origin + times[gaps + 1], digits) / period
        is_resolved = (last_digit < 1.01) | (lost > last_digit)
        gaps, lost = gaps[is_resolved], lost[is_resolved]
        unbroken = ~np.isin(anchors[:-1], gaps)
        if (span := np.diff(times[anchors])[unbroken].sum()) > 0:
            period = span / np.diff(anchors)[unbroken].sum()
    advances = np.ones(len(times))
    advances[0] = 0
    advances[gaps + 1] += lost
    positions = np.cumsum(advances)

    period = _median_period(times[anchors], positions[anchors], lag=len(anchors) // 2)
    delays = (times - period * positions)[anchors]
    earliest, early, middle, latest = np.quantile(delays, [0.01, 0.05, 0.5, 0.99])
    unbroken_steps = np.delete(steps, gaps)
    coarsest = float(_last_digit(origin + times[-1:], digits)[0])
    rounding = max(
        _resolution(unbroken_steps[-1000:], period), coarsest * (coarsest > 1.01 * period)
    )
    slack = rounding + period + 2 * arrival.stride + CLOCK_DRIFT * times[-1]
    if arrival.is_queued:  # Half the rows are on time, and none is later than a delay explains.
        is_regular = middle - early <= slack and latest - early <= slack + 2 * unbroken_steps.max()
    else:
        jitter = np.quantile(abs(np.diff(delays)), 0.95)
        is_regular = jitter <= rounding + period / 4 and latest - earliest <= slack
    if is_regular:
        tolerance = 2 * (len(gaps) + 1) * (middle - earliest) / (period * len(times))
        timeline = Timeline(period, tolerance, positions, gaps)
        # Gaps that leave the rows off their schedule may be no more than late packets.
        if not len(gaps) or arrival.is_queued or latest - earliest <= rounding + period / 2:
            return timeline
    else:
        timeline = _irregular(
            times, steps, max(LONGEST_BRIDGE * period, 2 * arrival.stride), period
        )
    # Without the gaps, and then without the packets that are spread over a loss either.
    head = steps[:HEAD_ROWS]
    closed = (np.cumsum(np.where(head > x * period, period, head)) for x in (LONGEST_BRIDGE, 1.5))
    if arrival.stride or not any(comes_in_packets(x, period) for x in closed):
        return timeline
    return _of_packets(times, timeline) or timeline


class _Arrival(NamedTuple):
    """How rows arrived at the logger that timestamped them."""

    anchors: Indices  # The last row of each burst, whose time is nearest to its sampling.
    is_queued: bool  # Whether rows often come in bursts.
    stride: float  # The time between batches if most rows come in them, else 0.

    @classmethod
    def of(cls, steps: Floats, period: float) -> "_Arrival":
        ends = np.flatnonzero(steps > period / 4)
        in_bursts = 1 - len(ends) / len(steps)
        if in_bursts >= 0.4 and len(ends) > 1:
            return cls(ends, True, float(np.median(steps[ends])))  # The last may be cut short.
        return cls(np.append(ends, len(steps)), in_bursts >= 0.05, 0.0)


def _median_period(times: Floats, positions: Array, lag: int) -> float:
    """Return the median time per position, between rows that are `lag` apart."""
    return float(np.median((times[lag:] - times[:-lag]) / (positions[lag:] - positions[:-lag])))


def _rough_period(times: Floats, steps: Floats) -> float:
    """Return the usual step if the rows keep to it, or else the period over several steps."""
    usual = float(np.median(steps))
    is_long = np.pad((steps > 1.5 * usual) & (usual > 0), 1)
    # Long steps in a row are a packet that is spread over a loss, and would outvote the others.
    is_spread = is_long[1:-1] & (is_long[:-2] | is_long[2:])
    marks = np.flatnonzero((steps > 1.001 * usual) & ~is_spread)
    if len(marks) < 16 and usual > 0:
        marks = np.flatnonzero(steps > 0)
    if len(marks) < 2:
        return float(times[-1] / len(steps))
    span_step = _median_period(times[marks], marks, lag=min(max(len(marks) // 8, 1), 32))

    long = np.flatnonzero(steps > 1.5 * usual)
    close = steps[abs(steps - usual) <= usual / 4]
    # 800 Hz in whole milliseconds steps 1, 1, 1, 2. Lost samples are not so regular.
    spacing = np.quantile(np.diff(long), [0.1, 0.9]) if len(long) > 10 else (0, np.inf)
    is_rounding = spacing[1] <= min(spacing[0] + 2, CATCH_UP_ROWS)
    keeps_step = len(close) >= 0.9 * (len(steps) - len(long)) and span_step < 2 * usual
    return float(close.mean() if keeps_step and not is_rounding else span_step)


def _find_gaps(
    times: Floats, steps: Floats, period: float, arrival: _Arrival
) -> tuple[Indices, Floats]:
    """Return the rows after which samples are lost, and how many."""
    anchors, is_queued, stride = arrival
    rows = np.flatnonzero(steps > 1.5 * max(period, stride))
    if not len(rows):
        return rows, np.empty(0)
    delays = times / period - np.arange(len(times))
    before = delays[rows]
    if not stride:  # A repeated time makes a row seem early, and the next step long.
        recent = np.maximum(rows[:, None] - np.arange(1, 6), 0)
        before = np.maximum(before, np.median(delays[recent], axis=1))

    reach = max(QUEUE_ROWS if is_queued else CATCH_UP_ROWS, int(4 * stride / period))
    reach = min(reach, len(times))
    from scipy.ndimage import minimum_filter1d  # slow to load, and only tables with times need it

    ahead = minimum_filter1d(delays, reach, mode="nearest", origin=-(reach // 2))
    lost = ahead[rows + 1] - before
    for i in np.flatnonzero(lost > reach / 2):  # A longer delay takes longer to clear.
        end = rows[i] + 1 + reach + int(min(2 * lost[i], len(times)))
        remaining = delays[rows[i] + 1 : end].min() - before[i]
        lost[i] = remaining if remaining < 0.9 * lost[i] else lost[i]

    noise = 4 * np.quantile(abs(np.diff(delays[anchors])), 0.5, method="lower")
    if is_queued:
        noise = max(noise, np.quantile((delays - ahead)[anchors], 0.95))
    is_gap = lost > max(0.5, noise)
    return rows[is_gap], np.rint(lost[is_gap])


def _significant_digits(times: Floats) -> int:
    """Return the fewest digits that write all these different times."""
    for digits in range(3, MOST_DIGITS):
        last_digit = _last_digit(times, digits)
        counts = times / last_digit
        # Times just after 1700000000 are all close to that round number, but differ.
        stay_apart = (np.diff(np.rint(counts) * last_digit) > 0).all()
        if stay_apart and (abs(counts - np.rint(counts)) < 1e-4).all():
            return digits
    return sys.float_info.dig + 2


def _last_digit(times: Floats, digits: int) -> Floats:
    """Return the place value of each time's last digit."""
    return 10 ** (np.floor(np.log10(np.maximum(abs(times), 1e-30)) + 1e-12) + 1 - digits)


def _resolution(steps: Floats, period: float) -> float:
    """Return the amount to which times are rounded, which is what their steps differ by."""
    differences = np.diff(np.unique(steps))
    differences = differences[differences > period / 100]
    return float(differences.min()) if len(differences) else 0.0


def _irregular(times: Floats, steps: Floats, longest_bridge: float, period: float) -> Timeline:
    is_gap = steps > longest_bridge
    if steps[~is_gap].any():
        period = float(steps[~is_gap].mean())
    # Rows of one time are spread over the moments before it.
    ends = np.append(np.flatnonzero(steps > 0), len(steps))
    counts = np.diff(ends, prepend=-1)
    spacing = np.minimum(np.diff(times[ends], prepend=-np.inf) / counts, period)
    times = times - np.repeat(spacing, counts) * (np.repeat(ends, counts) - np.arange(len(times)))
    positions = (times - times[0]) / period
    return Timeline(period, 0.0, positions, np.flatnonzero(is_gap), is_regular=False)
