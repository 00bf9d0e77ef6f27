"""How often the shared intervals and rules refute a claim that is true.

Every case puts the truth exactly on the threshold, where a wrong verdict is likeliest.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from robustreviews.falsify import (
    Evidence,
    Interval,
    all_of,
    at_least,
    at_most,
    equals,
    mean,
    proportion,
    slope,
)

Generator = np.random.Generator
_ONE_SIDED = 0.005
_X = np.repeat([64, 256, 1024, 4096], 8)


@dataclass(frozen=True)
class Case:
    name: str
    rule: Callable[[Generator], Evidence]
    promised: float | None
    """The error rate that a 99% interval promises; None where its assumptions do not hold."""


def _family(rng: Generator, comparisons: int) -> Evidence:
    groups = rng.normal(size=(10, 10))
    return all_of(*(at_most(mean(group, comparisons=comparisons), 0) for group in groups))


def _power_law(rng: Generator) -> Evidence:
    noise = rng.normal(size=_X.size) * 8 / np.sqrt(_X)
    return at_most(slope(_X, _X**0.2 * np.exp(noise)), 0.2)


CASES = (
    Case("normal mean, n = 5", lambda rng: at_most(mean(rng.normal(size=5)), 0), _ONE_SIDED),
    Case("normal mean, n = 40, equals", lambda rng: equals(mean(rng.normal(size=40)), 0), 0.01),
    Case(
        "geometric mean, n = 5",
        lambda rng: at_least(mean(rng.lognormal(size=5), log=True), 1),
        _ONE_SIDED,
    ),
    Case(
        "proportion 0.05, n = 200",
        lambda rng: at_most(proportion(int(rng.binomial(200, 0.05)), 200), 0.05),
        _ONE_SIDED,
    ),
    Case("slope, 32 points of unequal noise", _power_law, _ONE_SIDED),
    Case("worst of 10 means, corrected", lambda rng: _family(rng, 10), _ONE_SIDED),
    Case("worst of 10 means, uncorrected", lambda rng: _family(rng, 1), None),
    *(
        Case(
            f"mean of squared normals, n = {n:,}",
            lambda rng, n=n: at_least(mean(rng.normal(size=n) ** 2), 1),
            None,
        )
        for n in (40, 4000)
    ),
)


def error_rate(case: Case, seeds: int) -> Interval:
    outcomes = (case.rule(np.random.default_rng(seed)).outcome for seed in range(seeds))
    return proportion(sum(outcome == "claim_refuted" for outcome in outcomes), seeds)


def main() -> None:
    print("| case | promised | measured | 99% interval |\n|---|---|---|---|")
    for case in CASES:
        rate = error_rate(case, 20_000)
        promised = f"{case.promised:.1%}" if case.promised else "none"
        interval = f"{rate.low:.2%} to {rate.high:.2%}"
        print(f"| {case.name} | {promised} | {rate.estimate:.2%} | {interval} |")


if __name__ == "__main__":
    main()
