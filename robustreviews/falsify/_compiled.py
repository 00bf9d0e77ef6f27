"""Numba compilation for the built-in falsifiers. Import it only from a trial.

It is private, and lies here because the toolkit's source is part of every cache key.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """Compile on first use, and keep the result on disk wherever Numba finds room for it.

    Numba watches only the function's own file for changes, so a compiled function must not call
    one from another file. Fused multiply-adds are the only liberty taken with arithmetic.
    """
    options = {"fastmath": {"contract"}, "error_model": "numpy"}
    try:
        return cast(_Function, numba.njit(function, cache=True, **options))
    except RuntimeError:  # Neither the installation nor the home folder can be written.
        return cast(_Function, numba.njit(function, **options))
