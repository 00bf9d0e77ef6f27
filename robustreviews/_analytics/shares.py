"""Statistics that several subjects compute inside their queries."""

Z_95 = 1.959963984540054
"""The standard normal's 97.5th percentile."""


def wilson_sql(hits_sql: str, n_sql: str) -> tuple[str, str]:
    """SQL for both ends of the 95% Wilson interval of a share. Both are NULL where n is 0.

    The ends are exactly 0 and 1 at the extremes, so that rounding never puts a share outside
    its own interval.
    """
    hits, n = f"({hits_sql})::DOUBLE", f"nullif({n_sql}, 0)::DOUBLE"
    z = f"{Z_95}::DOUBLE"
    centre = f"{hits} + {z} * {z} / 2"
    reach = f"{z} * sqrt({hits} * ({n} - {hits}) / {n} + {z} * {z} / 4)"
    total = f"({n} + {z} * {z})"
    return (
        f"CASE WHEN {hits} / {n} = 0 THEN 0 ELSE ({centre} - {reach}) / {total} END",
        f"CASE WHEN {hits} = {n} THEN 1 ELSE ({centre} + {reach}) / {total} END",
    )
