"""Files that lie at the top of a checkout and are copied into the wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def _find(in_checkout: str, in_wheel: str) -> Path:
    packaged = _PACKAGE / "_packaged" / in_wheel
    return packaged if packaged.exists() else _PACKAGE.parent / in_checkout


SAMPLES = _find("seeds", "seeds")
DAGSTER_YAML = _find("dagster_home/dagster.yaml", "dagster.yaml")
