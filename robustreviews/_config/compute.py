"""Settings for the compute resource."""

from robustreviews._config.section import Section


class ComputeSettings(Section, frozen=True, kw_only=True):
    """The `[compute]` table."""

    backend: str = "local"
    workers: int | None = None
