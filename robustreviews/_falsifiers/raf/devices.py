"""Running on the device that the user names, with the same bits every time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from robustreviews._errors import UserError, first_line


@contextmanager
def reproducibly_on(name: str) -> Iterator[torch.device]:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UserError(f"device {name!r} cannot be used ({first_line(error)})") from error
    if device.type != "cuda":
        # Once glibc has seen a block this large freed, it keeps each step's few megabytes for the
        # next, instead of returning them and faulting them in again. The block is never touched.
        torch.empty(30 << 20, dtype=torch.uint8)
        yield device
        return
    settings = torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
    with torch.cuda.device(device), settings:
        yield device


def replayed(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """On a GPU, record the function as a CUDA graph at its first call, and replay that.

    The network is so small that launching its kernels takes far longer than running them.
    The arguments must keep their shapes, and a result is valid only until the next call.
    """
    graph: torch.cuda.CUDAGraph | None = None
    slots: list[Tensor] = []

    def call(*arguments: Tensor) -> Tensor:
        nonlocal graph
        if not arguments[0].is_cuda:
            return function(*arguments)
        if graph is None:
            slots.extend(argument.clone() for argument in arguments)
            function(*slots)  # Fills the caches, which cannot be done while recording.
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                slots.append(function(*slots))
        for slot, argument in zip(slots, arguments, strict=False):
            slot.copy_(argument)
        graph.replay()
        return slots[-1]

    return call
