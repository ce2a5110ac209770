"""Refit every model that ships: python -m training DATA_FOLDER.

It takes under two hours on two cores. Stopped, it goes on from its checkpoints.
"""

import argparse
from pathlib import Path

import joblib
import torch

from .beat_classifier import fit_beat_classifier
from .confidence import with_confidence
from .fit import fit_network
from .lesson import with_slips
from .recipe import Library

CHECKOUT = Path(__file__).resolve().parents[1]
SEED = 0
STEPS = {"ecg": 36_000, "ppg": 33_000}
FINISHING_STEPS = {"ecg": 12_000, "ppg": 9_000}
SLIP_STEPS = 7_000
CONFIDENCE_CLIPS = 60_000


def make_network(modality: str, root: Path, checkpoints: Path) -> None:
    """Fit one modality's network, and put it into the package."""
    torch.set_num_threads(1)
    library = Library(root)
    network = fit_network(library, modality, STEPS[modality], SEED, checkpoints / f"{modality}.pt")
    library.start_finishing(modality)
    n_steps, checkpoint = FINISHING_STEPS[modality], checkpoints / f"{modality}_finished.pt"
    network = fit_network(library, modality, n_steps, SEED, checkpoint, after=network)
    if modality == "ecg":
        network = with_slips(network, library, SLIP_STEPS)
    network = with_confidence(network, library, CONFIDENCE_CLIPS)
    network.save(CHECKOUT / "biosig_noise/model/weights" / f"{modality}.npz")


def main() -> None:
    """Fit the two networks side by side, and then the classifier at the new network's beats."""
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that sources.toml's paths lie in")
    parser.add_argument(
        "--checkpoints",
        type=Path,
        default=CHECKOUT / "build/checkpoints",
        help="delete this folder to start anew (default: build/checkpoints)",
    )
    options = parser.parse_args()
    options.checkpoints.mkdir(parents=True, exist_ok=True)
    fits = (joblib.delayed(make_network)(name, options.data, options.checkpoints) for name in STEPS)
    joblib.Parallel(len(STEPS))(fits)
    fit_beat_classifier(
        options.data, SEED, CHECKOUT / "biosig_noise/beats/classes/models/beats.npz"
    )


if __name__ == "__main__":
    main()
