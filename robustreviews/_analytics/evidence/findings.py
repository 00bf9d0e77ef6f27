"""The current findings, and each review's verdict beside them."""

from robustreviews._analytics.evidence.bindings import BINDINGS
from robustreviews._analytics.evidence.coverage import CURRENT_RUNS
from robustreviews._schema import query
from robustreviews._schema.evidence import (
    FALSIFIER_RUNS,
    FALSIFIERS,
    FINDING_HISTORY,
    FINDINGS,
    VERDICT_EVIDENCE,
)
from robustreviews._schema.reviews import CHECKS, REVIEWS

FINDINGS_QUERY = query(
    FINDINGS,
    [BINDINGS, FALSIFIERS, FALSIFIER_RUNS, FINDING_HISTORY],
    f"""
    WITH bound AS (
        SELECT falsifier, min(check_id) AS check_id FROM {BINDINGS.sql_name}
        WHERE is_exact AND not_runnable IS NULL GROUP BY falsifier
    )
    SELECT run.paper_id, run.kind, run.scale, check_id, history.*
    FROM ({CURRENT_RUNS}) AS run
    JOIN bound USING (falsifier)
    JOIN finding_history AS history USING (run_id)
    """,
)

_COUNTS = ", ".join(
    f"count(*) FILTER (claimant = '{claimant}' AND outcome LIKE '%{outcome}') "
    f"AS {claimant}_{outcome}"
    for claimant in ("paper", "reviewer")
    for outcome in ("refuted", "survived", "inconclusive")
)


def _sentence(claimant: str) -> str:
    counts = [f"{claimant}_{outcome}" for outcome in ("refuted", "survived", "inconclusive")]
    return f"""if({" + ".join(counts)} = 0, NULL, format(
        'Of the {claimant}''s claims tested: {{}} refuted, {{}} survived, {{}} inconclusive.',
        {", ".join(counts)}))"""


VERDICT_EVIDENCE_QUERY = query(
    VERDICT_EVIDENCE,
    [FINDINGS, CHECKS, REVIEWS],
    f"""
    SELECT *, concat_ws(' ', {_sentence("paper")}, {_sentence("reviewer")}) AS reading
    FROM (
        SELECT review_id, reviews.paper_id, verdict, {_COUNTS}
        FROM findings JOIN checks USING (check_id) JOIN reviews USING (review_id)
        WHERE scale <> 'smoke'
        GROUP BY ALL
    )
    """,
)
