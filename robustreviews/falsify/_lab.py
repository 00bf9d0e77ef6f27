"""How a claim asks for trials and reads their results."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Params: TypeAlias = Mapping[str, Any]
TrialFunction: TypeAlias = Callable[[Params, np.random.Generator], Mapping[str, Any]]


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What one trial needs. `seconds` is a guess, which orders and batches the trials."""

    seconds: float = 0.01
    memory_mb: int | None = None
    gpus: int = 0
    time_limit: float | None = None


class Data:
    """A file or folder given as a trial's parameter.

    It is identified by its content and sent to the workers. The trial gets a local `Path`.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().absolute()
        if not self.path.exists():
            raise FileNotFoundError(f"{self.path}: no such file or folder")

    def _files(self) -> dict[str, Path]:
        """Each file by its relative name. A single file is named "."."""
        paths = sorted(self.path.rglob("*")) if self.path.is_dir() else [self.path]
        return {path.relative_to(self.path).as_posix(): path for path in paths if path.is_file()}

    @cached_property
    def _sha256(self) -> str:
        digest = hashlib.sha256()
        for name, path in self._files().items():
            with path.open("rb") as file:
                digest.update(name.encode() + b"\0" + hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()


class Rows:
    """Finished trials, in the order asked for: parameters, `replicate` and metrics."""

    def __init__(self, rows: Iterable[Mapping[str, Any]]) -> None:
        self._rows = list(rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Mapping[str, Any]]:
        return iter(self._rows)

    def __getitem__(self, name: str) -> NDArray[Any]:
        """One column."""
        return np.asarray([row[name] for row in self._rows])

    def one(self) -> Mapping[str, Any]:
        """The only row."""
        if len(self._rows) != 1:
            raise ValueError(f"expected one trial, found {len(self._rows)}")
        return self._rows[0]

    def where(self, **values: Any) -> Rows:
        """The rows with these values."""
        return Rows(row for row in self if all(row[k] == v for k, v in values.items()))

    def by(self, name: str) -> dict[Any, Rows]:
        """The rows grouped by one column, in order of first appearance."""
        groups: dict[Any, list[Mapping[str, Any]]] = {}
        for row in self:
            groups.setdefault(row[name], []).append(row)
        return {value: Rows(rows) for value, rows in groups.items()}


class Lab(Protocol):
    """Given to each claim and figure.

    `run` leaves the function while its trials are computed, and the function is then called
    again from the top. So it must be cheap and free of side effects: the work goes in trials.
    """

    def __getitem__(self, name: str) -> Any:
        """A parameter of the scale being run."""

    def run(
        self,
        trial: TrialFunction,
        cases: Params | Sequence[Params] | None = None,
        *,
        replicates: int | range = 1,
        paired: Collection[str] = (),
        needs: Needs | Callable[[Params], Needs] | None = None,
    ) -> Rows:
        """Run a module-level function on each case and replicate, in parallel and cached.

        Parameters and metrics are JSON values; a parameter can also be `Data`. Cases that
        differ only in the `paired` parameters get the same seeds.
        """


def canonical(value: Any) -> str:
    """JSON text that is the same for equal values."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), default=_plain)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a parameter must be a JSON value, not {type(value).__name__}")
