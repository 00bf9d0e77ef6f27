"""Keyword clusters, and how they differ by year, outcome, score and citations."""

from robustreviews._analytics.topics import profiles
from robustreviews._analytics.topics.tables import KEYWORD_CLUSTERS, PAPER_CLUSTERS
from robustreviews._schema import Derivation, Inputs, derive
from robustreviews._schema.derivation import Built
from robustreviews._schema.reviews import KEYWORDS, PAPERS, REVIEWS


@derive(KEYWORD_CLUSTERS, PAPER_CLUSTERS, inputs=(PAPERS, KEYWORDS, REVIEWS), settings=["clusters"])
def clusters(inputs: Inputs) -> Built:
    from robustreviews._analytics.topics.clustering import build

    return build(inputs)


DERIVATIONS: tuple[Derivation, ...] = (clusters, *profiles.DERIVATIONS)
