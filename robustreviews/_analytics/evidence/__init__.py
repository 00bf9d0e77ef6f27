"""Which checks were run, what they found, and which to write next."""

from robustreviews._analytics.evidence.bindings import BINDINGS, bindings
from robustreviews._analytics.evidence.coverage import COVERAGE_QUERY
from robustreviews._analytics.evidence.findings import FINDINGS_QUERY, VERDICT_EVIDENCE_QUERY
from robustreviews._analytics.evidence.priorities import PRIORITIES_VIEW

FROM_RUNS = (COVERAGE_QUERY, FINDINGS_QUERY, VERDICT_EVIDENCE_QUERY, PRIORITIES_VIEW)
DERIVATIONS = (bindings, *FROM_RUNS)

__all__ = ["BINDINGS", "DERIVATIONS", "FROM_RUNS"]
