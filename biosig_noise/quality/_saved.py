"""The file of an adapted model. It holds the whole network, so it outlives the shipped one."""

import json
from io import BytesIO
from zipfile import ZipFile

import numpy as np

from .._files import PathLike, local_path, write_file
from .._validation import check_modality, check_share
from ..model import Network

FORMAT = 2  # `Network.load` also takes the network of format 1
_FORMAT_KEY = "biosig_noise_model"
_MOST_BYTES = 20_000_000  # unpacked; forty times a model's


def write_adapted(path: PathLike, network: Network, threshold: float, *, overwrite: bool) -> None:
    """Write a network and its threshold."""
    content = BytesIO()
    network.save(content, threshold=check_share(threshold, "threshold"), **{_FORMAT_KEY: FORMAT})
    write_file(path, content.getvalue(), overwrite=overwrite)


def read_adapted(path: PathLike) -> tuple[Network, float]:
    """Return what `write_adapted` wrote, or raise if the file is anything else."""
    file = local_path(path)
    if not file.is_file():
        raise FileNotFoundError(f"There is no model {file}. Pass what NoiseDetector.save wrote.")
    try:
        with ZipFile(file) as archive:
            if sum(item.file_size for item in archive.infolist()) > _MOST_BYTES:
                raise ValueError(f"it unpacks to over {_MOST_BYTES:,} bytes")
        with np.load(file, allow_pickle=False) as arrays:
            header = json.loads(str(arrays["header"]))
        if (stated := header[_FORMAT_KEY]) in range(1, FORMAT + 1):
            network = Network.load(file, check_modality(header["modality"]))
            if not all(np.isfinite(layer).all() for layer in network.layers.values()):
                raise ValueError("some weights are not finite")
            return network, check_share(header["threshold"], "threshold")
    except PermissionError:
        raise
    except Exception as error:  # On a damaged file, zipfile and NumPy fail in any way at all.
        raise ValueError(
            f"{file} is damaged, or is not what NoiseDetector.save wrote "
            f"({str(error).split('. ')[0]}). Copy it again, or fit the detector anew."
        ) from error
    raise ValueError(f"{file} has format {stated!r}, from a later version. Upgrade biosig-noise.")
