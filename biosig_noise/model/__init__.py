"""The networks for beat detection, RR confidence and noise classes, and their files."""

from ._architecture import INTERVAL_NEIGHBOURS as INTERVAL_NEIGHBOURS
from ._architecture import forward as forward
from ._architecture import interval_logits as interval_logits
from ._architecture import window_logits as window_logits
from ._config import CONFIGS as CONFIGS
from ._config import WINDOW_SECONDS as WINDOW_SECONDS
from ._config import Config as Config
from ._config import Finding as Finding
from ._file import load_model as load_model
from ._file import save_model as save_model
from ._inputs import WINDOW_FEATURES as WINDOW_FEATURES
from ._inputs import Inputs as Inputs
from ._inputs import count_windows as count_windows
from ._inputs import long_gaps as long_gaps
from ._inputs import sample_at as sample_at
from ._inputs import window_start as window_start
from ._intervals import EDGE_REACHES as EDGE_REACHES
from ._intervals import INTERVAL_FEATURES as INTERVAL_FEATURES
from ._network import USABLE_LAYER as USABLE_LAYER
from ._network import Network as Network
from ._network import shipped_network as shipped_network
from ._polarity import DECISIVE_VOTES as DECISIVE_VOTES
from ._polarity import is_ppg_inverted as is_ppg_inverted
from ._polarity import polarity_votes as polarity_votes
from ._predict import Outputs as Outputs
from ._predict import predict as predict
