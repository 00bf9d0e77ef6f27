"""The citations tables."""

from robustreviews._schema import Derivation

DERIVATIONS: tuple[Derivation, ...] = ()
