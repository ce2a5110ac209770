"""The labels' colours, kept apart from the plots so that a page needs no matplotlib."""

from types import MappingProxyType

from ..labels import CLASSES, Label

#: Each label's colour in every plot and page, from Okabe and Ito's colour-blind-safe palette.
LABEL_COLORS = MappingProxyType(
    {
        Label.UNLABELLED: "#999999",
        Label.CLEAN: "#009E73",
        Label.MOTION: "#E69F00",
        Label.MUSCLE: "#0072B2",
        Label.SENSOR_FAILURE: "#D55E00",
        Label.INTERFERENCE: "#CC79A7",
        Label.WANDER: "#56B4E9",
    }
)

#: Each class's name and colour, as a page takes them.
CLASS_STYLES = [{"name": label.text, "color": LABEL_COLORS[label]} for label in CLASSES]

#: The colours of the classes of beat.
BEAT_COLORS = MappingProxyType(
    {"N": "#009E73", "S": "#0072B2", "V": "#D55E00", "F": "#E69F00", "Q": "#CC79A7"}
)
