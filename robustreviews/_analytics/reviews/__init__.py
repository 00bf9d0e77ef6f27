"""The base tables, derived from staged rows so that the order of loading does not matter."""

from robustreviews._analytics.reviews import contents, papers, unknowns, versions

DERIVATIONS = (
    *papers.DERIVATIONS,
    *versions.DERIVATIONS,
    *contents.DERIVATIONS,
    *unknowns.DERIVATIONS,
)
