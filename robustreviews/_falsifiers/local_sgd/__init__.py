"""arXiv 2501.04443: when LocalSGD and SCAFFOLD beat minibatch SGD."""

from robustreviews._falsifiers.local_sgd.absorption import scaffold_absorption
from robustreviews._falsifiers.local_sgd.rate import local_sgd_rate

__all__ = ["local_sgd_rate", "scaffold_absorption"]
