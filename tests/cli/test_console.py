import os
import pty
import subprocess
import sys

PROGRAM = """
import logging
from robustreviews._cli.console import show_log
show_log(quiet=False)
log = logging.getLogger("robustreviews")
log.info("1 of 2", extra={"transient": True})
log.warning("a \\x1b[2J record")
"""


def test_progress_is_overwritten_on_a_terminal_and_left_out_of_a_pipe():
    command, warning = [sys.executable, "-c", PROGRAM], "warning: a \\x1b[2J record"
    assert subprocess.run(command, capture_output=True, text=True).stderr == f"{warning}\n"
    ours, theirs = pty.openpty()
    with os.fdopen(ours, "rb", buffering=0) as terminal, os.fdopen(theirs, "wb") as standard_error:
        subprocess.run(command, stderr=standard_error, check=True)
        shown = b""
        while not shown.endswith(b"\n"):
            shown += terminal.read(1000)
    assert shown.decode().split("\r\x1b[K") == ["", "1 of 2", f"{warning}\r\n"]
