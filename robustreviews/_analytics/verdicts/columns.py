"""Columns and SQL that the verdict tables share."""

from robustreviews._analytics.statistics import wilson_sql
from robustreviews._schema import Column

IS_NOVELTY = "role IN ('novelty', 'novelty_proxy')"
IS_DECIDED = "outcome IN ('accepted', 'rejected')"
IS_PANEL_RATING = "role = 'rating' AND reviewer_kind IS DISTINCT FROM 'machine'"
"""A rating that a venue may have decided by. It never saw a machine's."""

SCALE = Column("scale", "VARCHAR", "The scale's name: collection and field.", required=True)
OUTCOME = Column("outcome", "VARCHAR", "The venue's decision.")


def count(name: str, description: str, lineage: tuple[str, ...]) -> Column:
    return Column(name, "BIGINT", description, required=True, bounds=(0, None), lineage=lineage)


def share_columns(counted: str, among: str, lineage: tuple[str, ...]) -> tuple[Column, ...]:
    """n, total, share, ci_low and ci_high. `with_share` computes the last three."""
    fractions = {
        "share": "n over total.",
        "ci_low": "The lower end of the share's 95% Wilson interval.",
        "ci_high": "The upper end of the share's 95% Wilson interval.",
    }
    return (
        count("n", counted, lineage),
        count("total", among, lineage),
        *(
            Column(name, "DOUBLE", description, required=True, bounds=(0, 1), lineage=lineage)
            for name, description in fractions.items()
        ),
    )


def with_share(counts_sql: str) -> str:
    """Add the share and its interval to a query with `n` and `total`; drop rows with no total."""
    low, high = wilson_sql("n", "total")
    return f"""
        SELECT *, n / total AS share, {low} AS ci_low, {high} AS ci_high
        FROM ({counts_sql}) WHERE total > 0"""


def rejects_sql(verdict_sql: str) -> str:
    """Whether a verdict rejects the paper. A call for revision does not.

    Vocabularies are open, so any other word gives NULL and is left out of comparisons.
    """
    word = f"regexp_replace(lower({verdict_sql}), '^(strong|weak|borderline|desk)[ _-]*', '')"
    return f"""CASE
        WHEN starts_with({word}, 'reject') THEN true
        WHEN regexp_matches({word}, '^(accept|conditional|(major|minor)[ _-]*revision)') THEN false
    END"""
