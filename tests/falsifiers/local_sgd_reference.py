"""The three methods as a plain NumPy loop: the tests' oracle and the benchmark's baseline."""

import numpy as np


def one_path(problem, method, *, step, tau, rounds, sigma=0.0, rng):
    """Returns M and the final iterate."""
    a, wave, b = problem.a, problem.wave, problem.b
    mean_a, mean_wave, mean_b = a.mean(axis=0), wave.mean(axis=0), b.mean(axis=0)
    noise = sigma / np.sqrt(problem.start.size)

    def call(y, repeats=1):
        return a * y + wave * np.sin(y) + b + rng.normal(0, noise / repeats**0.5, a.shape)

    def squared_gradient(x):
        gradient = mean_a * x + mean_wave * np.sin(x) + mean_b
        return gradient @ gradient

    x, total = problem.start, 0.0
    for _ in range(rounds):
        if method == "MbSGD":
            total += tau * squared_gradient(x)
            x = x - step * call(x, tau).mean(axis=0)
            continue
        correction = 0.0
        if method == "SCAFFOLD":
            controls = call(x, tau)
            correction = controls.mean(axis=0) - controls
        y = np.tile(x, (len(a), 1))
        for _ in range(tau):
            total += squared_gradient(y.mean(axis=0))
            y = y - step * (call(y) + correction)
        x = y.mean(axis=0)
    return total / (tau * rounds), x
