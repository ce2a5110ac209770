"""The network in PyTorch, and its fitting."""

import math

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from biosig_noise.labels import CLASSES
from biosig_noise.model import WINDOW_FEATURES, Config, Finding, forward, window_logits

from .clip import Example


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
            spread = (0.3 if onto is not None or name in ("bumps", "answers") else 1) / math.sqrt(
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

    @torch.no_grad()
    def take(self, layers: dict[str, NDArray]) -> None:
        """Copy in what `arrays` gave."""
        for name, kernel in self.kernels.items():
            layer = torch.from_numpy(layers[name])
            kernel.copy_(layer[:-1].T)
            self.biases[name].copy_(layer[-1])


class WaveNetwork(nn.Module):
    """The part that works on the waveform."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config, self.weights = config, Weights()
        self(torch.zeros(1, config.rate, 2), torch.zeros(1, 2, len(WINDOW_FEATURES)))
        with torch.no_grad():
            self.weights.biases["bumps"] -= 3

    def forward(self, rows: Tensor, measures: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of the beat heatmap, and of each window's classes and findings."""
        bumps, embedding = forward(self.weights, rows, measures, self.config)
        return bumps, window_logits(self.weights, embedding)


def losses(network: WaveNetwork, batch: Example) -> Tensor:
    """Return the losses of the beat heatmap, the classes and the findings."""
    bumps, logits = network(batch.rows, batch.measures)
    log_proba = logits[..., : len(CLASSES)].log_softmax(dim=-1)
    log_allowed = log_proba.masked_fill(batch.allowed == 0, -1e4).logsumexp(dim=-1)
    rest = (1 - batch.classes.sum(dim=-1)).clamp(0) * batch.allowed.amax(dim=-1)
    naming = -((batch.classes * log_proba).sum(dim=-1) + rest * log_allowed).mean()
    importance = torch.ones_like(batch.findings)
    importance[..., Finding.HEART] = 3
    # Rejecting a ventricular rhythm as noise is the worse error.
    importance[..., Finding.VENTRICULAR] = 2 + 30 * (batch.findings[..., Finding.VENTRICULAR] == 1)
    findings = (
        known_cross_entropy(logits[..., len(CLASSES) :], batch.findings) * importance
    ).mean()
    return torch.stack(
        [10 * known_cross_entropy(bumps, batch.bumps).mean(), 0.3 * naming, 0.8 * findings]
    )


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

    def __init__(self, network: WaveNetwork, n_steps: int, rate: float = 1.0) -> None:
        inner = [
            k for name, k in network.weights.kernels.items() if name not in ("bumps", "answers")
        ]
        others = [p for p in network.parameters() if not any(p is k for k in inner)]
        self.network, self.n_steps, self.n_taken = network, n_steps, 0
        self.optimisers = [
            Muon(inner, 0.008 * rate, 0.02),
            torch.optim.AdamW(others, 0.003 * rate, (0.9, 0.98), weight_decay=0, fused=True),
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
