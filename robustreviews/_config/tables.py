"""Settings for reading plain tables."""

from robustreviews._config.section import Section


class TableMapping(Section, frozen=True, kw_only=True):
    """One `[[tables]]` entry: how to read the files whose names match."""

    match: str = "*"
    columns: dict[str, str] = {}
