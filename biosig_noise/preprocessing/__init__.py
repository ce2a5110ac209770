"""Dropouts, flatlines, saturation, powerline interference, resampling, filters and envelopes.

Each is defined here once, for the networks, the features, the beats and the plots.
"""

from ._bands import FilterBank as FilterBank
from ._dropouts import DROPOUT as DROPOUT
from ._dropouts import FLATLINE as FLATLINE
from ._dropouts import bridge_invalid as bridge_invalid
from ._dropouts import condition as condition
from ._dropouts import covered as covered
from ._dropouts import merged as merged
from ._envelope import envelope as envelope
from ._filters import band_pass as band_pass
from ._filters import hann as hann
from ._nearest import nearest as nearest
from ._powerline import POWERLINE_HZ as POWERLINE_HZ
from ._powerline import line_powers as line_powers
from ._powerline import powerline_powers as powerline_powers
from ._powerline import without_powerline as without_powerline
from ._quantiles import quantile as quantile
from ._ramp import ramp as ramp
from ._resampling import interpolated as interpolated
from ._resampling import resample as resample
from ._resampling import sinc_table as sinc_table
from ._resampling import with_ends_held as with_ends_held
from ._running import running_mean as running_mean
from ._running import running_quantile as running_quantile
from ._saturation import SATURATION_SECONDS as SATURATION_SECONDS
from ._saturation import saturated_shares as saturated_shares
