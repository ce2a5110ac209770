"""The formats of EEG and MEG systems, which MNE decodes."""

from pathlib import Path

from .._validation import Floats
from ._clock import time_after
from ._decoding import check_gzip, check_unpacked, decoding, library
from ._matlab import unpacked_size
from ._modality import guess_modality
from ._source import Channel, Described

FOLDER_SUFFIXES = (".ds", ".mff", ".mefd")
SUFFIXES = [".fif", ".gdf", ".vhdr", ".ahdr", ".set", ".cnt", ".cdt", ".nedf", ".ns3", ".nxe"]
SUFFIXES += [".lay", ".snirf", ".sqd", ".con", *FOLDER_SUFFIXES]
# Other programs use these too, so MNE gets such a file only if it is no table.
SHARED_SUFFIXES = (".bin", ".dat", ".data", ".eeg", ".hdr", ".dap", ".rs3", ".cef")
# The files that lie beside a header, under its name.
PARTS = {".set": (".fdt",), ".lay": (".dat",), ".cdt": (".cdt.dpa", ".cdt.cef")}
PARTS |= {".vhdr": (".eeg", ".dat", ".vmrk"), ".ahdr": (".eeg", ".amrk")}

_KIND = "a recording that MNE reads, with all its files beside it"


class MneFile(Described):
    """The `Source` for whatever ``mne.io.read_raw`` opens."""

    is_seekable = True

    def __init__(self, path: Path) -> None:
        mne = library("mne", path, "mne")
        self._path = path
        if path.suffix.lower() == ".gz":
            check_gzip(path)
        elif path.suffix.lower() == ".set":
            check_unpacked(path, unpacked_size(path))
        with decoding(path, _KIND):
            self._raw = raw = mne.io.read_raw(path.absolute(), verbose="critical")
            start = time_after(raw.info["meas_date"], raw.first_time)
            raw.info["subject_info"] = None  # So that not even a pickle holds it.
        self.channels = []
        for own, kind in zip(raw.info["chs"], raw.get_channel_types(), strict=True):
            unit = "V" if own["unit"] == mne.io.constants.FIFF.FIFF_UNIT_V else ""
            channel = Channel(own["ch_name"], raw.info["sfreq"], int(raw.n_times), unit, start)
            # MNE has no type for PPG, which therefore gets any other.
            is_ecg = kind == "ecg" and guess_modality(channel.name) != "ppg"
            self.channels.append(channel._replace(modality="ecg") if is_ecg else channel)
        self.read(0, range(self.length(0))[-1:])  # Finds a truncated file now.

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        with decoding(self._path, _KIND):
            values = self._raw.get_data([channel], samples.start, samples.stop)
        return values[0], self.unit(channel)
