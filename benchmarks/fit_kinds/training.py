"""What the fits of both networks share."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import nn


def optimise(network: nn.Module, loss: Callable[[], torch.Tensor], steps: int, rate: float) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.1)
    total = 0.0
    for step in range(1, steps + 1):
        optimiser.zero_grad()
        (value := loss()).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimiser.step()
        schedule.step()
        total += value.item()
        if step % (steps // 10) == 0:
            print(f"step {step}: loss {10 * total / steps:.4f}", flush=True)
            total = 0.0


def save(layers: nn.ModuleDict, path: Path) -> None:
    """As `cedtool.segment.network.layers_in` reads them."""
    arrays = {
        name: torch.vstack([layer.weight.T, layer.bias]).detach().numpy().astype(np.float16)
        for name, layer in layers.items()
    }
    np.savez_compressed(path, **arrays)
