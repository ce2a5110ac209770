"""Fitting the network by gradient descent. Only this file needs PyTorch."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from biosig_noise import Label
from biosig_noise.quality._evidence import Evidence
from biosig_noise.quality._network import DILATIONS, N_CLASSES, QUESTIONS, Network

from .clip import Clip

WIDTH = {"ecg": 64, "ppg": 32}
STEPS = {"ecg": 8000, "ppg": 2000}
# Taken from the logits of clean and of readable, since unseen subjects' noise is underrated.
CAUTION = {"ecg": (0.0, 0.7), "ppg": (0.5, 0.7)}
ROW_WINDOWS, BATCH_ROWS = 320, 12
VERDICT_WINDOWS = 20  # a label of a whole clip counts as much as this many of a window


class Model(nn.Module):
    """`Network`, in a form that has gradients."""

    def __init__(self, n_features: int, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(n_features, width)
        self.layers = nn.ModuleList(nn.Linear(3 * width, width) for _ in DILATIONS)
        self.head = nn.Linear(width, N_CLASSES + len(QUESTIONS))

    def forward(self, features: Tensor, is_present: Tensor) -> Tensor:
        """Return the logits of rows of windows."""
        keep = is_present[..., None]
        state = self.first(features).relu() * keep
        for reach, layer in zip(DILATIONS, self.layers, strict=True):
            padded = functional.pad(state, (0, 0, reach, reach))
            around = torch.cat([padded[:, : -2 * reach], padded[:, 2 * reach :], state], dim=2)
            state = state + layer(around).relu() * keep
        return self.head(state)


def _packed(pool: list[tuple[Clip, Evidence]], rng: np.random.Generator) -> dict[str, Tensor]:
    """Lay the clips in rows, with dead windows between them so that none sees another."""
    places, room = {}, []
    for i in rng.permutation(len(pool)):
        n = len(pool[i][0].allowed) + max(DILATIONS)
        row = next((r for r in range(max(0, len(room) - 30), len(room)) if room[r] >= n), len(room))
        room += [ROW_WINDOWS] * (row == len(room))
        places[i] = row, ROW_WINDOWS - room[row]
        room[row] -= n
    shape = len(room), ROW_WINDOWS
    arrays = {
        "features": np.zeros((*shape, pool[0][1].features.shape[1]), np.float32),
        "present": np.zeros(shape, np.float32),
        "weight": np.zeros(shape, np.float32),
        "allowed": np.ones((*shape, N_CLASSES), bool),
        "answers": np.full((*shape, len(QUESTIONS)), np.nan, np.float32),
        "verdict": np.full((*shape, 2), np.nan, np.float32),
        "start": np.zeros(shape, np.int64),
    }
    for i, (row, start) in places.items():
        clip, evidence = pool[i]
        values = (
            evidence.features,
            evidence.present > 0,
            clip.weight,
            clip.allowed,
            clip.answers,
            clip.verdict,
            start,
        )
        for array, value in zip(arrays.values(), values, strict=True):
            array[row, start : start + len(clip.allowed)] = value
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def _quality(logits: Tensor) -> Tensor:
    """As `biosig_noise.quality` derives it: clean is usable, and sensor failure is not."""
    classes = logits[..., :N_CLASSES]
    clean = classes[..., Label.CLEAN] - classes[..., 1:].amax(dim=-1)
    alive = classes[..., [0, 1, 2, 4]].amax(dim=-1) - classes[..., Label.SENSOR_FAILURE]
    # A verdict on a whole clip must not teach that the beats around an artifact are a failure.
    return torch.minimum(torch.maximum(logits[..., N_CLASSES], clean), alive.detach()).sigmoid()


def _loss(logits: Tensor, batch: dict[str, Tensor]) -> Tensor:
    weight, classes = batch["weight"] * batch["present"], logits[..., :N_CLASSES]
    naming = classes.logsumexp(-1) - classes.masked_fill(~batch["allowed"], -1e4).logsumexp(-1)
    answers = batch["answers"]
    answering = functional.binary_cross_entropy_with_logits(
        logits[..., N_CLASSES:], answers.nan_to_num(), reduction="none"
    )
    answering = (answering * ~answers.isnan()) @ torch.tensor([1.0, 0.15, 0.15, 0.15])

    is_good, divide = batch["verdict"].unbind(-1)
    is_judged = (~is_good.isnan()).float()

    def clip_total(values: Tensor) -> Tensor:
        totals = torch.zeros_like(values).scatter_add(1, batch["start"], values * is_judged)
        return totals.gather(1, batch["start"])

    # Once a clip's mean is clearly on the right side, its windows are pushed no further.
    length = clip_total(is_judged).clamp(min=1)
    mean = clip_total(_quality(logits) * batch["present"]) / length
    judging = functional.binary_cross_entropy_with_logits(
        10 * (mean - divide.nan_to_num()), is_good.nan_to_num(), reduction="none"
    )
    judging = judging * is_judged * batch["weight"] * VERDICT_WINDOWS / length
    return ((naming + answering) * weight + judging).mean()


def fit_network(pool: list[tuple[Clip, Evidence]], modality: str, seed: int) -> Network:
    """Fit a network on one thread, so that the result depends on the seed alone."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    rows = _packed(pool, rng)
    seen = rows["features"][rows["present"] > 0]
    mean, scale = seen.mean(dim=0), seen.std(dim=0).clamp(min=0.2)
    rows["features"] = (rows["features"] - mean) / scale
    model, steps = Model(len(mean), WIDTH[modality]), STEPS[modality]
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 6e-3, total_steps=steps, pct_start=0.1
    )
    for _ in range(steps):
        chosen = rng.integers(len(rows["present"]), size=BATCH_ROWS)
        batch = {name: array[chosen] for name, array in rows.items()}
        optimizer.zero_grad()
        _loss(model(batch["features"], batch["present"]), batch).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
    network = _exported(model, mean, scale)
    with torch.no_grad():
        features, present = rows["features"][0], rows["present"][0]
        expected = model(features[None], present[None])[0].numpy()
    hidden = network.hidden((features * scale + mean).numpy(), present.numpy() > 0)
    np.testing.assert_allclose(network.logits(hidden), expected, atol=1e-2, rtol=1e-3)
    network.head[-1, [Label.CLEAN, N_CLASSES]] -= np.float32(CAUTION[modality])
    return network


def _exported(model: Model, mean: Tensor, scale: Tensor) -> Network:
    def matrix(layer: nn.Linear) -> np.ndarray:
        return torch.vstack([layer.weight.T, layer.bias]).detach().numpy()

    first = matrix(model.first)
    first[:-1] /= scale.numpy()[:, None]
    first[-1] -= mean.numpy() @ first[:-1]
    return Network(first, np.array([matrix(layer) for layer in model.layers]), matrix(model.head))
