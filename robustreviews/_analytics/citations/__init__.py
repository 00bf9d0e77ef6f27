"""References resolved to works, and the graphs that follow."""

from robustreviews._analytics.citations import tables
from robustreviews._schema import Derivation, Inputs, derive
from robustreviews._schema.derivation import Built
from robustreviews._schema.reviews import PAPER_REFERENCES, PAPERS


@derive(
    tables.WORKS,
    tables.CITATIONS,
    tables.PAPER_COMMUNITIES,
    inputs=(PAPER_REFERENCES, PAPERS),
    settings=["citations"],
)
def works(inputs: Inputs) -> Built:
    from robustreviews._analytics.citations.network import build

    return build(inputs)


@derive(
    tables.COUPLING,
    tables.CO_CITATIONS,
    tables.CITATION_PRUNING,
    inputs=(tables.CITATIONS,),
    settings=["citations"],
)
def pairs(inputs: Inputs) -> Built:
    from robustreviews._analytics.citations.pairing import build

    return build(inputs)


DERIVATIONS: tuple[Derivation, ...] = (works, pairs)
