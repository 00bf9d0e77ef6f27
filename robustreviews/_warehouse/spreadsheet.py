"""CSV in which text stays text when a spreadsheet opens it."""

import csv
import json
import re
from typing import Any, TextIO

from robustreviews._warehouse.querying import Result

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")


def write_csv(result: Result, file: TextIO) -> None:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    writer = csv.writer(file)
    writer.writerow(map(_cell, result.columns))
    writer.writerows(map(_cell, row) for row in result.rows)


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
