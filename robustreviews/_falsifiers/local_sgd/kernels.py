"""The compiled inner loops: noise, sine and the three methods, which Numba caches as one.

Every objective is a sum over coordinates, so a column here is one coordinate of one path, and
independent paths are simply more columns. That keeps the vector units full at any dimension.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from robustreviews._falsifiers._shared.compiled import compiled

Floats = NDArray[np.float64]
Words = NDArray[np.uint64]
_State = tuple[np.uint64, np.uint64, np.uint64, np.uint64]

LAYERS = 1024
TAIL_START = 4.038849846109504
"""Where the ziggurat's tail must begin for `LAYERS` layers of equal area to close at the top."""


def _ziggurat() -> Floats:
    """The layers' right edges, from the base (stretched to hold the tail's area) to the top."""
    height = math.exp(-(TAIL_START**2) / 2)
    area = TAIL_START * height + math.sqrt(math.pi / 2) * math.erfc(TAIL_START / math.sqrt(2))
    edges = [area / height, TAIL_START]
    while len(edges) < LAYERS:
        height += area / edges[-1]
        edges.append(math.sqrt(-2 * math.log(height)))
    return np.array([*edges, 0.0])


EDGES = _ziggurat()
_HEIGHTS = np.exp(-(EDGES**2) / 2)
_WIDTHS = EDGES / 2.0**52
_SINE = tuple((-1) ** i / math.factorial(2 * i + 1) for i in range(9, 0, -1))
_PI_REMAINDER = 1.2246467991473532e-16


@compiled
def next_word(state: _State) -> tuple[np.uint64, _State]:
    """One step of SFC64, as in NumPy. Inlined, its state stays in registers."""
    a, b, c, counter = state
    word = a + b + counter
    rotated = (c << np.uint64(24)) | (c >> np.uint64(40))
    a, b = b ^ (b >> np.uint64(11)), c + (c << np.uint64(3))
    return word, (a, b, rotated + word, counter + np.uint64(1))


@compiled
def _uniform(state: _State) -> tuple[float, _State]:
    word, state = next_word(state)
    return (np.int64(word >> np.uint64(11)) + 1) / 2.0**53, state


@compiled
def _candidate(state: _State) -> tuple[float, np.uint64, _State]:
    """A point in a random layer. The layer and the position come from separate bits."""
    word, state = next_word(state)
    layer = word & np.uint64(LAYERS - 1)
    return (np.int64(word) >> 11) * _WIDTHS[layer], layer, state


@compiled
def _settle(x: float, layer: np.uint64, state: _State) -> tuple[float, _State]:
    """The rare case: a candidate that may stick out of the density."""
    while abs(x) >= EDGES[layer + np.uint64(1)]:
        u, state = _uniform(state)
        if layer == 0:
            v, state = _uniform(state)
            beyond = -math.log(u) / TAIL_START
            if -2 * math.log(v) > beyond**2:
                return math.copysign(TAIL_START + beyond, x), state
            continue
        floor, ceiling = _HEIGHTS[layer], _HEIGHTS[layer + np.uint64(1)]
        if floor + u * (ceiling - floor) < math.exp(-x * x / 2):
            break
        x, layer, state = _candidate(state)
    return x, state


@compiled
def fill_normal(out: Floats, words: Words) -> None:
    """Exact standard normal draws by Marsaglia and Tsang's ziggurat. Advances `words`."""
    state = (words[0], words[1], words[2], words[3])
    for i in range(out.size):
        x, layer, state = _candidate(state)
        if abs(x) >= EDGES[layer + np.uint64(1)]:
            x, state = _settle(x, layer, state)
        out[i] = x
    words[0], words[1], words[2], words[3] = state


@compiled
def sine(x: float) -> float:
    """Within 1e-15 for |x| up to 1e6. Unlike the C library's, it vectorises."""
    turns = np.rint(x * (1 / math.pi))
    r = (x - turns * math.pi) - turns * _PI_REMAINDER
    r *= 1 - 4 * (turns / 2 - np.floor(turns / 2))
    square, series = r * r, 0.0
    for coefficient in _SINE:
        series = series * square + coefficient
    return float(r + r * square * series)


@compiled
def _gradient(terms: Floats, worker: int, j: int, x: float) -> float:
    return float(terms[0, worker, j] * x + terms[1, worker, j] * sine(x) + terms[2, worker, j])


@compiled
def _observe(terms: Floats, x: Floats, steps: int, squares: Floats, reach: Floats) -> None:
    """Record that the workers' mean stood at x for some steps."""
    mean = terms.shape[1] - 1
    for j in range(x.size):
        squares[j] += steps * _gradient(terms, mean, j, x[j]) ** 2
        reach[j] = max(reach[j], abs(x[j]))


@compiled
def _estimate(terms: Floats, x: Floats, noise: float, words: Words, out: Floats) -> None:
    """Each worker's mean of τ calls at x. A mean of Gaussians is one draw, with less `noise`."""
    for i in range(out.shape[0]):
        if noise:
            fill_normal(out[i], words)
        for j in range(x.size):
            out[i, j] = _gradient(terms, i, j, x[j]) + noise * out[i, j]


@compiled
def minibatch(
    terms: Floats, x: Floats, step: float, tau: int, rounds: int, noise: float, words: Words
) -> tuple[Floats, Floats]:
    """Move x by MbSGD. Returns each column's sum of squared gradients, and its largest |x|.

    `terms[:, i]` are the factors of x, sin x and 1 in worker i's gradient; the last i is the mean.
    """
    workers = terms.shape[1] - 1
    squares, reach, calls = np.zeros(x.size), np.zeros(x.size), np.zeros((workers, x.size))
    for _ in range(rounds):
        _observe(terms, x, tau, squares, reach)
        _estimate(terms, x, noise / math.sqrt(tau), words, calls)
        for i in range(workers):
            for j in range(x.size):
                x[j] -= step / workers * calls[i, j]
    return squares, reach


@compiled
def local(
    terms: Floats,
    x: Floats,
    step: float,
    tau: int,
    rounds: int,
    noise: float,
    words: Words,
    corrected: bool,
) -> tuple[Floats, Floats]:
    """As `minibatch`, by LocalSGD, or by the simplified SCAFFOLD if `corrected`."""
    workers, columns = terms.shape[1] - 1, x.size
    squares, reach, total = np.zeros(columns), np.zeros(columns), np.zeros(columns)
    y, drift = np.empty((workers, columns)), np.zeros((workers, columns))
    draws = np.zeros(workers * columns)
    for _ in range(rounds):
        if corrected:
            _estimate(terms, x, noise / math.sqrt(tau), words, drift)
            _centre(drift, total)
        for i in range(workers):
            for j in range(columns):
                y[i, j] = x[j]
        for _ in range(tau):
            _observe(terms, x, 1, squares, reach)
            if noise:
                fill_normal(draws, words)
            for i in range(workers):
                own = draws[i * columns :]
                for j in range(columns):
                    call = _gradient(terms, i, j, y[i, j]) + noise * own[j]
                    y[i, j] -= step * (call - drift[i, j])
            _average(y, x)
    return squares, reach


@compiled
def _average(rows: Floats, out: Floats) -> None:
    share = 1 / rows.shape[0]
    for j in range(out.size):
        out[j] = share * rows[0, j]
    for i in range(1, rows.shape[0]):
        for j in range(out.size):
            out[j] += share * rows[i, j]


@compiled
def _centre(rows: Floats, scratch: Floats) -> None:
    _average(rows, scratch)
    for i in range(rows.shape[0]):
        for j in range(scratch.size):
            rows[i, j] -= scratch[j]
