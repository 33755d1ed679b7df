"""What the fits of both networks share."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import nn

from cedtool.kinds import pair_network
from cedtool.segment import network


def optimise(layers: nn.Module, loss: Callable[[], torch.Tensor], steps: int, rate: float) -> None:
    optimiser = torch.optim.AdamW(layers.parameters(), rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.1)
    total = 0.0
    for step in range(1, steps + 1):
        optimiser.zero_grad()
        (value := loss()).backward()
        nn.utils.clip_grad_norm_(layers.parameters(), 1.0, foreach=True)
        optimiser.step()
        schedule.step()
        total += value.item()
        if step % (steps // 10) == 0:
            print(f"step {step}: loss {10 * total / steps:.4f}", flush=True)
            total = 0.0


def arrays_of(layers: nn.ModuleDict) -> dict[str, np.ndarray]:
    """As `cedtool.segment.network.layers_in` reads them."""
    return {
        name: torch.vstack([layer.weight.T, layer.bias]).detach().numpy().astype(np.float16)
        for name, layer in layers.items()
    }


def use_weights(folder: Path, cutter: dict[str, np.ndarray], pairs: dict[str, np.ndarray]) -> None:
    """Writes the weights of both networks, and makes this process read them."""
    folder.mkdir(exist_ok=True)
    for module, arrays in ((network, cutter), (pair_network, pairs)):
        module.WEIGHTS = folder / module.WEIGHTS.name
        np.savez_compressed(module.WEIGHTS, **arrays)
    network.layers_in.cache_clear()
