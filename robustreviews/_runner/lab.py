"""The `Lab` that claims are given: it names each trial, and answers from the finished ones."""

from __future__ import annotations

import hashlib
import json
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from robustreviews._compute.tasks import Task
from robustreviews.falsify import Data, Needs, Params, Rows
from robustreviews.falsify._code import Code
from robustreviews.falsify._lab import TrialFunction, canonical


class Finished(NamedTuple):
    metrics: str
    seconds: float


@dataclass(frozen=True)
class Case:
    """One trial function with one set of parameters."""

    function: str
    """Its name within the plug-in, which does not change when the code does."""
    import_path: str
    params: str
    needs: Needs
    data: Mapping[str, Data]
    seed_stem: bytes
    key_stem: bytes

    def task(self, replicate: int) -> Task:
        suffix = b"%d" % replicate
        seed = int.from_bytes(hashlib.sha256(self.seed_stem + suffix).digest()[:8]) >> 1
        return Task(hashlib.sha256(self.key_stem + suffix).hexdigest()[:32], self.params, seed)


class Pending(BaseException):
    """Leaves a claim until its trials are finished. Not an `Exception`, so that none catches it."""

    def __init__(self, missing: list[tuple[Case, int, str]]) -> None:
        self.missing = missing


class ReplayLab:
    def __init__(
        self, name: str, code: Code, params: Params, seed: int, finished: Mapping[str, Finished]
    ) -> None:
        self._name, self._code, self._params, self._seed = name, code, params, seed
        self._finished = finished
        self.used: set[str] = set()
        self.data: dict[Path, Data] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._params:
            raise KeyError(f"{self._name} has no parameter {name!r}")
        return self._params[name]

    def run(
        self,
        trial: TrialFunction,
        cases: Params | Sequence[Params] | None = None,
        *,
        replicates: int | range = 1,
        paired: Collection[str] = (),
        needs: Needs | Callable[[Params], Needs] | None = None,
    ) -> Rows:
        listed = [cases or {}] if cases is None or isinstance(cases, Mapping) else list(cases)
        numbers = range(replicates) if isinstance(replicates, int) else replicates
        paired = {paired} if isinstance(paired, str) else set(paired)
        wanted = []
        for params in listed:
            its_needs = needs(params) if callable(needs) else needs or Needs()
            case = self._case(trial, params, paired, its_needs)
            wanted.append((params, case, [case.task(number).key for number in numbers]))
        missing = [
            (case, number, key)
            for _, case, keys in wanted
            for number, key in zip(numbers, keys, strict=True)
            if key not in self._finished
        ]
        if missing:
            raise Pending(missing)
        return Rows(row for params, _, keys in wanted for row in self._rows(params, numbers, keys))

    def _rows(self, params: Params, numbers: range, keys: list[str]) -> Iterator[dict[str, Any]]:
        self.used.update(keys)
        for number, key in zip(numbers, keys, strict=True):
            yield {**params, "replicate": number, **json.loads(self._finished[key].metrics)}

    def _case(self, trial: TrialFunction, params: Params, paired: set[str], needs: Needs) -> Case:
        module, name = trial.__module__, getattr(trial, "__qualname__", repr(trial))
        if getattr(sys.modules.get(module), name, None) is not trial:
            raise TypeError(f"the trial {name} must be a function at the top level of its module")
        function = f"{module.removeprefix(self._code.module)}.{name}".lstrip(".")
        data = {
            key: self.data.setdefault(value.path, value)
            for key, value in params.items()
            if isinstance(value, Data)
        }
        plain = {**params, **{key: {"$data": value._sha256} for key, value in data.items()}}
        seeded = {key: value for key, value in plain.items() if key not in paired}
        seed_stem = canonical([self._name, function, seeded, self._seed])
        key_stem = canonical([seed_stem, plain, self._code.digest, self._code.libraries])
        return Case(
            function,
            f"{module}:{name}",
            canonical(plain),
            needs,
            {value._sha256: value for value in data.values()},
            seed_stem.encode(),
            key_stem.encode(),
        )
