"""The network in PyTorch, and its fitting."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from biosig_noise.model import (
    SNR_RANGE,
    WINDOW_FEATURES,
    Config,
    Finding,
    finding_logits,
    forward,
    noise_levels,
)

from .clip import Example

_HEADS = "bumps", "findings", "levels"
# The levels are fitted in steps of this many dB from this middle, so that they are near 1.
_DB_STEP, _MIDDLE_DB = 15.0, 20.0
# Where the processor has it, bfloat16 halves the time of a fit. Elsewhere it is very slow.
_HAS_BFLOAT16 = torch.cpu.get_capabilities().get("avx512_bf16", False)


class Weights(nn.Module):
    """The `Convolution` of the architecture. It makes each layer's weights at their first use."""

    def __init__(self) -> None:
        super().__init__()
        self.kernels, self.biases = nn.ParameterDict(), nn.ParameterDict()

    def forward(
        self,
        name: str,
        x: Tensor,
        outputs: int,
        *,
        taps: int = 1,
        dilation: int = 1,
        rectify: bool = False,
        onto: Tensor | None = None,
    ) -> Tensor:
        """Apply one layer."""
        if name not in self.kernels:
            spread = (0.3 if onto is not None or name in _HEADS else 1) / math.sqrt(
                taps * x.shape[-1]
            )
            self.kernels[name] = nn.Parameter(spread * torch.randn(outputs, taps * x.shape[-1]))
            self.biases[name] = nn.Parameter(torch.zeros(outputs))
        kernel, bias, x = self.kernels[name], self.biases[name], x.relu() if rectify else x
        if taps == 1:
            y = functional.linear(x, kernel, bias)
        else:
            # As an image of one row with its channels last, which is the fastest form on a CPU.
            kernel = kernel.view(outputs, 1, taps, -1).permute(0, 3, 1, 2)
            image, reach = x[:, None].permute(0, 3, 1, 2), dilation * (taps // 2)
            y = functional.conv2d(image, kernel, bias, padding=(0, reach), dilation=(1, dilation))
            y = y.permute(0, 2, 3, 1)[:, 0]
        return y if onto is None else onto + y

    def arrays(self) -> dict[str, NDArray]:
        """Return each layer as (taps * inputs + 1, outputs), rounded as its file will hold it."""
        return {
            name: torch.cat([kernel.T, self.biases[name][None]]).detach().half().float().numpy()
            for name, kernel in self.kernels.items()
        }


class WaveNetwork(nn.Module):
    """The part that works on the waveform."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config, self.weights = config, Weights()
        self(torch.zeros(1, config.rate, 2), torch.zeros(1, 2, len(WINDOW_FEATURES)))
        with torch.no_grad():
            self.weights.biases["bumps"] -= 3

    def forward(self, rows: Tensor, measures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the logits of the beat heatmap and of the findings, and the levels in dB."""
        with torch.autocast("cpu", torch.bfloat16, enabled=_HAS_BFLOAT16):
            bumps, embedding = forward(self.weights, rows, measures, self.config)
        embedding = embedding.float()
        snr = _MIDDLE_DB + _DB_STEP * noise_levels(self.weights, embedding)
        return bumps.float(), finding_logits(self.weights, embedding), snr

    def layers(self) -> dict[str, NDArray]:
        """Return the weights as the package takes them, with the levels in plain dB."""
        layers = self.weights.arrays()
        levels = _DB_STEP * layers["levels"]
        levels[-1] += _MIDDLE_DB
        return layers | {"levels": levels.astype(np.float16).astype(np.float32)}


def losses(network: WaveNetwork, batch: Example) -> Tensor:
    """Return the losses of the beat heatmap, the findings and the levels."""
    bumps, logits, snr = network(batch.rows, batch.measures)
    importance = torch.ones_like(batch.findings)
    importance[..., [Finding.HEART, Finding.FAILURE, Finding.UPRIGHT]] = 3
    # Rejecting a ventricular rhythm as noise is the worse error.
    importance[..., Finding.VENTRICULAR] = 4 + 18 * (batch.findings[..., Finding.VENTRICULAR] == 1)
    findings = (known_cross_entropy(logits, batch.findings) * importance).mean()
    levels = (level_errors(snr, batch.snr) * torch.tensor([1.5, 1, 1, 0.4, 0.4])).mean()
    return torch.stack(
        [10 * known_cross_entropy(bumps, batch.bumps).mean(), 0.7 * findings, 0.15 * levels]
    )


def level_errors(snr: Tensor, bounds: Tensor) -> Tensor:
    """Return about the dB by which each level lies outside its bounds.

    The error is absolute, which alone would give the median of what the level might be. But noise
    adds up as power, whose mean lies above its median, so too high an SNR costs more. At an end of
    `SNR_RANGE`, anything beyond is as right.
    """
    highest, lowest = bounds[..., 0], bounds[..., 1]
    too_high = (snr - highest.clamp(min=SNR_RANGE[0])).relu() * (highest < SNR_RANGE[1])
    too_low = (lowest.clamp(max=SNR_RANGE[1] - 5) - snr).relu() * (lowest > SNR_RANGE[0])
    errors = 1.2 * too_high + 0.8 * too_low
    return functional.smooth_l1_loss(errors, torch.zeros_like(snr), reduction="none")


def known_cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Return the loss of each logit, or 0 where its target is NaN."""
    is_known = (targets == targets).float()
    return functional.binary_cross_entropy_with_logits(
        logits, targets.nan_to_num(), is_known, reduction="none"
    )


class Muon(torch.optim.Optimizer):
    """Momentum whose updates are orthogonalised by five Newton-Schulz iterations.

    This is Keller Jordan's Muon, with the coefficients as implemented in ``torch.optim.Muon``. That
    class works in bfloat16, which is very slow on a CPU that lacks it.
    """

    def __init__(self, matrices: list[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        """Take one step."""
        (group,), by_shape = self.param_groups, {}
        for matrix in group["params"]:
            by_shape.setdefault(matrix.shape, []).append(matrix)
        for (rows, columns), matrices in by_shape.items():
            gradient = torch.stack([matrix.grad for matrix in matrices])
            momentum = self.state[matrices[0]].setdefault("momentum", torch.zeros_like(gradient))
            x = gradient.lerp(momentum.lerp_(gradient, 0.07), 0.93)
            x = x.mT if rows > columns else x
            x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
            for _ in range(5):
                gram = x @ x.mT
                x = torch.baddbmm(
                    x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
                )
            x = x.mT * math.sqrt(rows / columns) if rows > columns else x
            for matrix, change in zip(matrices, x, strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"]).sub_(change, alpha=group["lr"])


class Descent:
    """The optimisers of one network, with a learning rate that is constant and then decays."""

    def __init__(self, network: WaveNetwork, n_steps: int) -> None:
        inner = [k for name, k in network.weights.kernels.items() if name not in _HEADS]
        others = [p for p in network.parameters() if not any(p is k for k in inner)]
        self.network, self.n_steps, self.n_taken = network, n_steps, 0
        self.optimisers = [
            Muon(inner, 0.008, 0.02),
            torch.optim.AdamW(others, 0.003, (0.9, 0.98), weight_decay=0, fused=True),
        ]

    def step(self, batch: Example) -> Tensor:
        """Take one step, and return the losses before it."""
        self.n_taken += 1
        share = min(self.n_taken / 100, 1, (1 - self.n_taken / self.n_steps) / 0.7 + 0.005)
        self.network.zero_grad()
        parts = losses(self.network, batch)
        parts.sum().backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = share * optimiser.defaults["lr"]
            optimiser.step()
        return parts.detach()
