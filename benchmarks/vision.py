"""The vision experiment's training against a plain eager PyTorch loop, and where its time goes.

The two take turns, a round each, so that a busy machine slows both alike. The plain loop already
has PyTorch's fused AdamW and attention. Run `python -m benchmarks.vision [--device cuda]`.
"""

import argparse
import statistics
import time
from typing import Any

import numpy as np
import torch

from robustreviews._falsifiers.raf import stick_figures
from robustreviews._falsifiers.raf.devices import reproducibly_on
from robustreviews._falsifiers.raf.federation import Federation
from robustreviews._falsifiers.raf.recipe import Recipe
from tests.falsifiers.raf_reference import PlainFederation

_ARMS = {"RAF": 1.0, "FedAvg": 0.0}
_ROUNDS = 15
_TARGET = 1.5


def _round_seconds(federation: Any, device: torch.device) -> float:
    clock = time.process_time if device.type == "cpu" else time.perf_counter
    start = clock()
    federation.train_round()
    if device.type == "cuda":
        torch.cuda.synchronize()
    return clock() - start


def _profile(federation: Any) -> str:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profiler:
        federation.train_round()
    times = {event.key: event.self_cpu_time_total for event in profiler.key_averages()}
    dearest = sorted(times, key=times.__getitem__, reverse=True)[:6]
    total = sum(times.values())
    return ", ".join(f"{key.removeprefix('aten::')} {times[key] / total:.0%}" for key in dearest)


def _compare(name: str, alpha: float, device: torch.device) -> list[float]:
    """The plain and the tuned loop's median seconds for a round."""
    data = stick_figures.split(np.random.default_rng(0), 3, 64, 1).clients
    recipe = Recipe(rounds=50, steps=8, rate=0.004, alpha=alpha)
    kinds = {"plain": PlainFederation, "tuned": Federation}
    loops = {k: kind(recipe, data, np.random.default_rng(1), device) for k, kind in kinds.items()}
    _warm_up, *rounds = (
        [_round_seconds(loop, device) for loop in loops.values()] for _ in range(1 + _ROUNDS)
    )
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    low, ratio, high = statistics.quantiles(plain / tuned for plain, tuned in rounds)
    print(
        f"{name}: a round takes {medians[0]:.3f} s plain and {medians[1]:.3f} s tuned: "
        f"{ratio:.2f}× (quartiles {low:.2f} to {high:.2f})"
    )
    for kind, loop in loops.items() if device.type == "cpu" else ():
        print(f"  {kind}: {_profile(loop)}")
    return medians


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    torch.set_num_threads(1)
    with reproducibly_on(parser.parse_args().device) as device:
        plain, tuned = np.sum([_compare(*arm, device) for arm in _ARMS.items()], axis=0)
    print(f"both arms on {device}: {plain / tuned:.2f}× the plain loop (target {_TARGET}×)")


if __name__ == "__main__":
    main()
