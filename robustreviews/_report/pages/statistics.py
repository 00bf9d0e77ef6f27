"""Shows rows of verdict_statistics."""

from collections.abc import Callable, Sequence

from robustreviews._report import charts
from robustreviews._report.blocks import Block, Cell, Chart, Listing
from robustreviews._report.reader import Reader, Result, Row
from robustreviews._report.wording import number, percent

_NAMES = {
    "acceptance_auc": "AUC for acceptance",
    "auc_at_equal_rating": "AUC among papers of equal mean rating",
    "odds_ratio_at_equal_rating": "Odds ratio per point of novelty, given the rating",
    "verdict_auc": "AUC for a verdict other than rejection",
    "threshold": "Mean rating that best separates the decisions",
    "defiance_rate": "Decisions on the other side of it",
    "flip_rate": "Papers that a redrawn panel moves across the threshold",
    "reliability": "Intraclass correlation",
    "decision_agreement": "Verdict and decision agree",
    "decision_kappa": "Cohen's kappa of verdict and decision",
    "score_spearman": "Spearman correlation",
    "stage_agreement": "Both reject, or neither",
    "stage_kappa": "Cohen's kappa",
}
_SHARES = ("defiance_rate", "flip_rate", "decision_agreement", "stage_agreement")


def listing(reader: Reader, title: str, names: Sequence[str], note: str = "") -> Listing:
    columns: dict[str, str | Callable[[Row], str | Cell]] = {
        "Of": _compared,
        "Statistic": lambda row: _NAMES[row["statistic"]],
        "Estimate (95% interval)": _estimate,
        "Papers": "papers",
    }
    return Listing(title, _rows(reader, names), columns, note, wide=True)


def plot(
    reader: Reader, title: str, name: str, x_title: str, chance: float, note: str
) -> list[Block]:
    """One statistic across scales, or the reasons why there is none."""
    rows = _rows(reader, [name], " AND estimate IS NOT NULL")
    if not rows:
        return [listing(reader, title, [name])]
    labels = [f"{row['estimate']:.3f} · {row['subject']} (n={row['papers']:,})" for row in rows]
    x_axis = charts.axis(x_title, range=[min(chance, *rows.column("ci_low")) - 0.03, 1.01])
    return [
        Chart(title, rows, charts.intervals(rows.rows, labels, "estimate", x_axis, chance), note)
    ]


def _rows(reader: Reader, names: Sequence[str], condition: str = "") -> Result:
    return reader.query(f"""
        SELECT collection, statistic, subject, versus, papers, estimate, ci_low, ci_high, note
        FROM verdict_statistics
        WHERE statistic IN ({", ".join(f"'{name}'" for name in names)}){condition}
        ORDER BY max(papers) OVER (PARTITION BY collection) DESC, collection,
                 {"estimate DESC, subject" if len(names) == 1 else "subject, versus, statistic"}
        LIMIT 24""")


def _compared(row: Row) -> str:
    if row["statistic"] == "score_spearman":
        return f"{row['subject']} and {row['versus']}"
    if row["statistic"].startswith("stage_"):
        return f"The {row['subject']} and the {row['versus']}"
    return str(row["collection"] if row["subject"] == "verdict" else row["subject"])


def _estimate(row: Row) -> str:
    if row["estimate"] is None:
        return str(row["note"])
    show = percent if row["statistic"] in _SHARES else number
    interval = f"({show(row['ci_low'])} to {show(row['ci_high'])})"
    return f"{show(row['estimate'])} {interval} {row['note'] or ''}"
