"""Loads files into the store, and forgets them again. Importing this loads no reader."""

from robustreviews._load.forgetting import forget
from robustreviews._load.loading import load
from robustreviews._load.sources import pending, source_files
from robustreviews._load.summaries import ForgetSummary, LoadSummary

__all__ = ["ForgetSummary", "LoadSummary", "forget", "load", "pending", "source_files"]
