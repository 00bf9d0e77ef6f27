"""Progress and warnings on standard error, and text made safe for a terminal."""

import logging
import re
import shutil
import sys
import time

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_ERASE_LINE = "\r\x1b[K"
_PIPED_PROGRESS_SECONDS = 20


def printable(text: str) -> str:
    """A record's escape sequences must not reach the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def error(message: str) -> None:
    for line in message.splitlines():
        _write(f"error: {line}")


def show_log(*, quiet: bool) -> None:
    logger = logging.getLogger("robustreviews")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Handler(logging.WARNING if quiet else logging.INFO))
    logger.propagate = False


def _write(line: str, end: str = "\n") -> None:
    erase = _ERASE_LINE if sys.stderr.isatty() else ""
    print(erase + printable(line), end=end, file=sys.stderr, flush=True)


class _Handler(logging.Handler):
    """A `transient` line is overwritten on a terminal, and printed only now and then to a pipe."""

    def __init__(self, level: int) -> None:
        super().__init__(level)
        self._last_line = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if getattr(record, "transient", False):
            if sys.stderr.isatty():
                _write(message[: shutil.get_terminal_size().columns - 1], end="")
                return
            if time.monotonic() - self._last_line < _PIPED_PROGRESS_SECONDS:
                return
        self._last_line = time.monotonic()
        _write(f"warning: {message}" if record.levelno >= logging.WARNING else message)
