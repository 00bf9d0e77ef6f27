"""How a claim asks for trials and reads their results."""

from __future__ import annotations

import hashlib
import json
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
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
        if not self.path.is_dir():
            return {".": self.path} if self.path.is_file() else {}
        paths = sorted(_files_within(self.path, ()))
        return {path.relative_to(self.path).as_posix(): path for path in paths}

    @cached_property
    def _sha256(self) -> str:
        digest = hashlib.sha256()
        for name, path in self._files().items():
            with path.open("rb") as file:
                digest.update(name.encode() + b"\0" + hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()


def _files_within(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Links to folders are followed, as a trial would follow them, but not in a circle."""
    if (real := folder.resolve()) not in above:
        for path in folder.iterdir():
            if path.is_dir():
                yield from _files_within(path, (*above, real))
            elif path.is_file():
                yield path


class Rows:
    """Finished trials, in the order asked for: parameters, `replicate` and metrics."""

    def __init__(self, rows: Iterable[Mapping[str, Any]]) -> None:
        held = list(rows)
        self._row: Callable[[int], Mapping[str, Any]] = held.__getitem__
        self._indices: Sequence[int] = range(len(held))

    @classmethod
    def _of(cls, row: Callable[[int], Mapping[str, Any]], indices: Sequence[int]) -> Rows:
        """Rows that are fetched when they are read."""
        rows = cls(())
        rows._row, rows._indices = row, indices
        return rows

    def __len__(self) -> int:
        return len(self._indices)

    def __iter__(self) -> Iterator[Mapping[str, Any]]:
        return map(self._row, self._indices)

    def __getitem__(self, name: str) -> NDArray[Any]:
        """One column."""
        return np.asarray([row[name] for row in self])

    def one(self) -> Mapping[str, Any]:
        """The only row."""
        if len(self) != 1:
            raise ValueError(f"expected one trial, found {len(self)}")
        return self._row(self._indices[0])

    def where(self, **values: Any) -> Rows:
        """The rows with these values."""
        fits = (all(row[name] == value for name, value in values.items()) for row in self)
        return Rows._of(self._row, array("q", compress(self._indices, fits)))

    def by(self, name: str) -> dict[Any, Rows]:
        """The rows grouped by one column, in order of first appearance."""
        groups: dict[Any, array[int]] = defaultdict(lambda: array("q"))
        for index, row in zip(self._indices, self, strict=True):
            groups[row[name]].append(index)
        return {value: Rows._of(self._row, indices) for value, indices in groups.items()}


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
