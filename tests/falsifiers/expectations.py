"""Compares a falsifier's findings with known values."""

import pytest

SURVIVED, REFUTED, OPEN = "claim_survived", "claim_refuted", "inconclusive"


def assert_findings(run, **expected):
    """Each claim's outcome, estimate and, unless it is 1e-6, relative tolerance."""

    def finding(outcome, estimate, tolerance=1e-6):
        return outcome, pytest.approx(estimate, rel=tolerance)

    found = {name: (e.outcome, e.interval.estimate) for name, e in run.evidence.items()}
    assert found == {name: finding(*values) for name, values in expected.items()}
