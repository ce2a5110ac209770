"""DICOM waveforms, which pydicom decodes: groups of channels, each group at one rate."""

import math
import re
import warnings
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from .._validation import Floats, Modality
from ._clock import read_time, time_after
from ._decoding import DEFLATE_RATIO, check_unpacked, decoding, excess_of_gaps, library
from ._source import Channel, Source

# Nothing else is loaded, so neither are the patient's details.
TAGS = ["SOPClassUID", "AcquisitionDateTime", "TimezoneOffsetFromUTC", "WaveformSequence"]
ECG_CLASSES = "1.2.840.10008.5.1.4.1.1.9.1."
COMPANDED = ("MB", "AB")  # Mu-law and A-law, for voice.


class DicomFile(Source):
    """The `Source` for DICOM."""

    def __init__(self, path: Path) -> None:
        pydicom = library("pydicom", path)
        with decoding(path, "a DICOM file"):
            syntax = pydicom.filereader.read_file_meta_info(path).TransferSyntaxUID
            ratio = DEFLATE_RATIO if syntax == pydicom.uid.DeflatedExplicitVRLittleEndian else 1
        check_unpacked(path, path.stat().st_size * ratio)
        self.channels = []
        self._stored: list[tuple[Any, float, float, Any, int]] = []
        # pydicom warns of each value that departs from the standard, and quotes it.
        with decoding(path, "a DICOM file"), warnings.catch_warnings(action="ignore"):
            data = pydicom.dcmread(path, stop_before_pixels=True, specific_tags=TAGS)
            for index in _recorded_groups(data.get("WaveformSequence") or []):
                counts = pydicom.waveforms.multiplex_array(data, index, as_raw=True)
                self._add_group(data, index, counts)
        if not self.channels:
            raise ValueError(
                f"{path} is a DICOM file without a waveform: a picture, a report, or a truncated "
                "copy. Export the ECG as a DICOM waveform."
            )

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        counts, gain, baseline, padding, late = self._stored[channel]
        counts = counts[max(samples.start - late, 0) : max(samples.stop - late, 0)]
        signal = counts.astype(np.float64) * gain + baseline
        signal[np.isin(counts, padding)] = np.nan
        return np.append(np.full(len(samples) - len(signal), np.nan), signal), self.unit(channel)

    def _add_group(self, data: Any, index: int, counts: Any) -> None:
        group = data.WaveformSequence[index]
        if not 0 < (rate := float(group.SamplingFrequency)) < math.inf:
            raise ValueError
        stored = counts.dtype.newbyteorder("<" if data.original_encoding[1] else ">")
        padding = np.frombuffer(group.get("WaveformPaddingValue") or b"", stored)[:1]
        start = time_after(_start(data), float(group.get("MultiplexGroupTimeOffset") or 0) / 1000)
        is_ecg = data.get("SOPClassUID", "").startswith(ECG_CLASSES)
        for own, column in zip(group.ChannelDefinitionSequence, counts.view(stored).T, strict=True):
            gain = float(own.get("ChannelSensitivity") or 1)
            gain *= float(own.get("ChannelSensitivityCorrectionFactor") or 1)
            offset = float(own.get("ChannelOffset") or 0)
            # With no clock to say that a channel begins later, missing samples do.
            late = 0 if start else max(round(offset * rate), 0)
            if excess_of_gaps(late + len(column), len(column)):
                raise ValueError
            self._stored.append(
                (column, gain, float(own.get("ChannelBaseline") or 0), padding, late)
            )
            name = _code(own, "ChannelSourceSequence", "CodeMeaning") or own.get("ChannelLabel")
            unit = _code(own, "ChannelSensitivityUnitsSequence", "CodeValue")
            modality: Modality | None = "ecg" if is_ecg and unit[-1:] in ("V", "") else None
            self.channels.append(
                Channel(
                    str(name or ""),
                    rate,
                    late + len(column),
                    unit,
                    time_after(start, offset),
                    modality,
                )
            )


def _recorded_groups(groups: Any) -> list[int]:
    """Return the groups that hold a recording, and not a beat that was averaged from it."""
    seconds = [group.NumberOfWaveformSamples / group.SamplingFrequency for group in groups]
    return [
        index
        for index, group in enumerate(groups)
        if group.WaveformSampleInterpretation not in COMPANDED
        and (group.get("WaveformOriginality") != "DERIVED" or seconds[index] > max(seconds) / 2)
    ]


def _code(channel: Any, sequence: str, field: str) -> str:
    return next((str(item.get(field) or "") for item in channel.get(sequence) or []), "")


def _start(data: Any) -> datetime | None:
    written = str(data.get("AcquisitionDateTime") or "")
    if not (found := re.fullmatch(r"(\d{12}|\d{14})(\.\d{1,6})?([-+]\d{4})?", written)):
        return None
    zone = found[3] or data.get("TimezoneOffsetFromUTC") or ""
    return read_time(f"{found[1]:0<14}{found[2] or '.0'}{zone}", f"%Y%m%d%H%M%S.%f{zone and '%z'}")
