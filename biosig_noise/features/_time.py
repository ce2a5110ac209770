"""Amplitude and shape statistics."""

from collections.abc import Sequence

import numpy as np

from .._kernels.moments import STATISTICS, row_statistics
from .._validation import Floats, check_choice
from ._base import Measure, WindowFeatures, check_feature_names

_DEFAULT = ("mean", "variance", "median", "skewness", "kurtosis", "zcr", "energy")


class TimeFeatures(WindowFeatures):
    """Amplitude and shape statistics of each window.

    Parameters
    ----------
    features : sequence of str, optional
        The features, in the order wanted. By default, all but ``rms``.

        - ``mean``, ``median``
        - ``variance``: divided by the number of samples
        - ``skewness``, ``kurtosis``: as SciPy's defaults (biased; a normal distribution has
          kurtosis 0), and 0 on a flat window
        - ``zcr``: the share of neighbouring samples between which the signal crosses a level;
          a sample on the level counts as above it
        - ``energy``: the sum of the squared samples
        - ``rms``: the root of their mean
    crossings : {"zero", "mean"}, default="zero"
        The level for ``zcr``. Raw counts never cross zero: use the window's mean for them.
    n_jobs : int, optional
        The most threads to use. By default, every core that thread limits allow.

    Attributes
    ----------
    window_shape_ : tuple of int
        The shape of one window.

    Examples
    --------
    >>> from biosig_noise import TimeFeatures
    >>> TimeFeatures(["mean", "rms", "zcr"]).fit_transform([[3, -3, 3, -3], [2, 2, 2, 2]])
    array([[0., 3., 1.],
           [2., 2., 0.]])
    """

    def __init__(
        self,
        features: Sequence[str] | None = None,
        *,
        crossings: str = "zero",
        n_jobs: int | None = None,
    ) -> None:
        self.features = features
        self.crossings = crossings
        self.n_jobs = n_jobs

    def _plan(self, length: int) -> tuple[list[str], Measure]:
        names = check_feature_names(self.features, STATISTICS, _DEFAULT)
        cross_mean = check_choice(self.crossings, "crossings", ("zero", "mean")) == "mean"
        columns = np.array([STATISTICS.index(name) for name in names])

        def measure(rows: Floats) -> Floats:
            return row_statistics(rows, cross_mean, "median" in names)[:, columns]

        return names, measure
