"""What a falsifier declares."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from robustreviews.falsify._evidence import Evidence
from robustreviews.falsify._lab import Lab, Params, canonical

_Rule = TypeVar("_Rule", bound=Callable[[Lab], Evidence | None])
_Drawing = TypeVar("_Drawing", bound=Callable[[Lab], Any])
_SCALES = ("smoke", "quick", "full")


@dataclass(frozen=True, kw_only=True)
class Target:
    """The check that a falsifier was written for: a row of the table `checks`."""

    paper_id: str
    paper_version: int | None
    kind: Literal["falsifier", "concrete_test"]
    text_sha256: str

    def __post_init__(self) -> None:
        _require("target kind", self.kind, ("falsifier", "concrete_test"))
        _require_text(paper_id=self.paper_id, text_sha256=self.text_sha256)
        if not isinstance(self.paper_version, int | None):
            raise TypeError(f"paper_version must be a whole number, not {self.paper_version!r}")


@dataclass(frozen=True)
class Claim:
    name: str
    statement: str
    rule: Callable[[Lab], Evidence | None]
    claimant: str
    quantity: str
    basis: str
    concerns: str
    exact: bool
    true_when: Params
    false_when: Params


class Falsifier:
    """The code for one check. Assign it to a module-level name, and add claims to it.

    `params` are the parameters at `quick` scale; `smoke` and `full` override some of them.
    `requires` names the distributions that trials import, besides NumPy and SciPy: their versions
    are part of the cache key, and without one of them the check is `unavailable`.
    """

    def __init__(
        self,
        name: str,
        *,
        title: str,
        target: Target,
        params: Params | None = None,
        smoke: Params | None = None,
        full: Params | None = None,
        deviations: Sequence[str] = (),
        requires: Sequence[str] = (),
    ) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
            raise ValueError(f"name {name!r} must be lower-case letters, digits and underscores")
        _require_text(title=title)
        self.name = name
        self.title = title
        self.target = target
        self._deviations = (deviations,) if isinstance(deviations, str) else tuple(deviations)
        for deviation in self._deviations:
            _require_text(deviation=deviation)
        self._requires = (requires,) if isinstance(requires, str) else tuple(requires)
        self._scales = dict(zip(_SCALES, (smoke or {}, {}, full or {}), strict=True))
        self._defaults = dict(params or {})
        self._claims: list[Claim] = []
        self._figures: list[Callable[[Lab], Any]] = []
        for scale in _SCALES:
            self._params(scale)

    def claim(
        self,
        statement: str,
        *,
        claimant: Literal["paper", "reviewer"],
        quantity: str,
        basis: Literal["check", "derivation", "pilot"],
        true_when: Params,
        false_when: Params,
        concerns: Literal["as_quoted", "reconstruction", "reduced_model"] = "as_quoted",
        exact: bool = False,
    ) -> Callable[[_Rule], _Rule]:
        """Declare a function as the decision rule for a statement. The first is the main claim.

        `basis` says where the threshold came from. `true_when` and `false_when` are the controls:
        overrides of the `quick` parameters under which the answer is known beforehand. Only an
        `exact` claim, which samples nothing, is decided at `smoke` scale. A rule returns None at
        a scale that does not test its claim.
        """
        _require_text(statement=statement, quantity=quantity)
        _require("claimant", claimant, ("paper", "reviewer"))
        _require("basis", basis, ("check", "derivation", "pilot"))
        _require("concerns", concerns, ("as_quoted", "reconstruction", "reduced_model"))
        for control in (true_when, false_when):
            self._params("quick", control)

        def declare(rule: _Rule) -> _Rule:
            name = rule.__name__
            if any(claim.name == name for claim in self._claims):
                raise ValueError(f"{self.name} has two claims named {name}")
            about = (claimant, quantity, basis, concerns, exact)
            self._claims.append(Claim(name, statement, rule, *about, true_when, false_when))
            return rule

        return declare

    def figure(self, draw: _Drawing) -> _Drawing:
        """Declare a function that returns a Plotly figure, or None to draw nothing."""
        self._figures.append(draw)
        return draw

    def _params(self, scale: str, overrides: Mapping[str, Any] | None = None) -> dict[str, Any]:
        params = {**self._defaults, **self._scales[scale], **(overrides or {})}
        if unknown := sorted(params.keys() - self._defaults.keys()):
            known = ", ".join(self._defaults) or "none"
            raise ValueError(f"{self.name} has no parameter {unknown[0]!r}; it has {known}")
        canonical(params)  # Parameters are stored, so they must be JSON values.
        return params


def _require(what: str, value: str, allowed: Sequence[str]) -> None:
    if value not in allowed:
        raise ValueError(f"{what} is {value!r}, but must be one of {', '.join(allowed)}")


def _require_text(**values: object) -> None:
    for what, value in values.items():
        if not isinstance(value, str):
            raise TypeError(f"{what} must be text, not {value!r}")
