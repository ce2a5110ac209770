"""Refit the models that ship in the package, or the held-out ones that judge them. Needs PyTorch.

python benchmarks/fit_models.py DATA_FOLDER
python benchmarks/fit_models.py DATA_FOLDER --held-out MODEL_FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from training.descent import fit_network
from training.pool import make_pool
from training.sources import LEFT_OUT, N_FOLDS

SEED = 0
SHIPPED = Path(__file__).resolve().parents[1] / "biosig_noise" / "quality" / "models"


def fit_and_save(pool: list, modality: str, path: Path) -> None:
    """Fit one network, and save its arrays."""
    np.savez(path, **vars(fit_network(pool, modality, SEED)))
    print(f"Saved {path}, fitted on {len(pool):,} clips", flush=True)


def held_out_pools(pool: list, modality: str) -> dict[str, list]:
    """Return the pool without each fold of subjects and noise, and without each source."""
    pools = {f"fold{k}": [item for item in pool if item[0].fold != k] for k in range(N_FOLDS)}
    for name, sources in LEFT_OUT[modality].items():
        pools[f"no-{name}"] = [item for item in pool if not item[0].sources & sources]
    return pools


def main() -> None:
    """Make the training clips, and fit the networks side by side."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--held-out", type=Path, metavar="MODEL_FOLDER")
    parser.add_argument("--modality", choices=["ecg", "ppg"], nargs="+", default=["ecg", "ppg"])
    options = parser.parse_args()
    parallel = Parallel(n_jobs=-1, max_nbytes=None)
    pools = parallel(
        delayed(make_pool)(options.data, modality, SEED) for modality in options.modality
    )
    jobs = []
    for modality, pool in zip(options.modality, pools, strict=True):
        if options.held_out is None:
            jobs.append((pool, modality, SHIPPED / f"{modality}.npz"))
            continue
        options.held_out.mkdir(parents=True, exist_ok=True)
        for name, part in held_out_pools(pool, modality).items():
            jobs.append((part, modality, options.held_out / f"{modality}-{name}.npz"))
    parallel(delayed(fit_and_save)(*job) for job in jobs)


if __name__ == "__main__":
    main()
