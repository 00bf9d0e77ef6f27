"""The base of every group of settings."""

import msgspec


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of `robustreviews.toml`. `__post_init__` raises `ValueError` for a wrong value."""
