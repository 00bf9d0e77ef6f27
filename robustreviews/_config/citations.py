"""Settings for resolving references."""

from robustreviews._config.section import Section


class CitationSettings(Section, frozen=True, kw_only=True):
    """The `[citations]` table."""
