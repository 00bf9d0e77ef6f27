"""Errors that reach the user as one line, with no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath


class UserError(Exception):
    """A failure that the user can mend. The message names the thing at fault and the cause."""

    exit_status = 1


class UsageError(UserError):
    """A wrong flag, setting or query."""

    exit_status = 2


@contextmanager
def restoring_interrupts() -> Iterator[None]:
    """DuckDB turns Ctrl-C during a query into an error that looks like a bug."""
    try:
        yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


def first_line(error: BaseException) -> str:
    """The type and the first line of an exception's message."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0]}" if lines else type(error).__name__


def path_end(path: str) -> str:
    """What a report shows of a path. It is passed on, and the rest describes its author's disk."""
    return "/".join(PurePath(path).parts[-2:])
