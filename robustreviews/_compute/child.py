"""The program of a trial process: receives jobs, and sends each result as it comes.

A job is answered with the megabytes in use once its function is imported, then a tuple for each
finished trial, and last `None` or an error.
"""

import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

from robustreviews._compute import trial


def _serve(connection: Connection) -> None:
    while True:
        job = connection.recv()
        try:
            function = trial.load(job)
            connection.send(psutil.Process().memory_info().rss / 2**20)
            for result in trial.run(function, job):
                connection.send(result)
        except trial.TrialError as error:
            connection.send(str(error))
        else:
            connection.send(None)


if __name__ == "__main__":
    with suppress(OSError):
        # If the machine runs out of memory, the kernel should end a trial, not the driver.
        Path("/proc/self/oom_score_adj").write_text("1000")
    with suppress(EOFError, ConnectionError):
        _serve(Connection(int(sys.argv[1])))
