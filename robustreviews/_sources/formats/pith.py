"""Pith: a machine review of one paper, by a reader, a skeptic, a referee and a desk editor."""

import hashlib
from collections.abc import Iterable

from robustreviews._schema import staged
from robustreviews._sources import identifiers, values
from robustreviews._sources.formats.pith_fields import CALL, PAGE, REVIEW, VOCABULARIES
from robustreviews._sources.place import Place
from robustreviews._sources.records import Authority, Record, Staging, digest
from robustreviews._sources.scores import Score
from robustreviews._sources.shapes import Row, cleaned, folded, required

NAME = "pith"

_PARTS = {
    "skeptic": "skeptic_critique",
    "referee": "referee_report",
    "editor": "desk_editor",
    "extraction": "pith_extraction",
    "headlines": "fun_headline_variants_meta",
}
_TELLING = {*_PARTS.values(), "one_line_summary", "correctness_risk", "discovery_kind", "falsifier"}
_TELLING |= {"model_set", "review_version"}
_NOVELTY = {"novelty_score": "novelty"}


def recognises(fields: Row, place: Place) -> bool:
    if place.is_table or ("paper_id" in fields and "arxiv_id" not in fields):
        return False
    if fields.keys() >= {"id", "arxiv_id", "paper_version", "verdict"}:
        return True
    return not _TELLING.isdisjoint(fields) or _is_page(fields)


def records(value: Row, place: Place) -> Iterable[Record]:
    return (Record(NAME, value),)


def stage(record: Record, out: Staging) -> None:
    if "arxiv_id" not in record.value and _is_page(folded(record.value)):
        return _stage_page(record.value, out)
    row = REVIEW.read(record.value, out.unknown_fields)
    review_id, written_id = required(row, "id"), required(row, "arxiv_id")
    arxiv = identifiers.arxiv(written_id, certain=True)
    paper_id = row["arxiv_id"] = (
        arxiv[0] if arxiv else identifiers.paper_id(written_id) or written_id
    )
    if arxiv is None:
        out.word("arxiv_id", written_id, ())
    elif arxiv[1] is not None:
        row.setdefault("paper_version", arxiv[1])
    if type(models := row.get("model_set")) is dict:
        row["reader_model"] = cleaned(folded(models), "reader", values.line)
    row["model_set"] = values.as_json(models)
    content = digest(row)
    out.add(staged.STAGED_CALLS, _flatten(row))
    if "falsifier" not in row:
        row["falsifier"] = row.get("extraction_falsifier")
    for column, (field, known) in VOCABULARIES.items():
        out.word(field, row.get(column), known)

    version = {"revision": row.get("review_version", 1), "written_at": row.get("created_at")}
    facts = {"keywords": row.get("keywords"), "doi": None if arxiv else identifiers.doi(paper_id)}
    out.paper(paper_id, Authority.MACHINE, subject=review_id, **version, **facts)
    novelty = row.get("novelty_score")
    out.review(
        {
            "review_id": review_id,
            "paper_id": paper_id,
            "digest": content,
            "collection": "Pith",
            "reviewer": row.get("reader_model"),
            "reviewer_kind": "machine",
            "verdict": row.get("verdict"),
            "summary": row.get("one_line_summary"),
            **version,
        },
        [] if novelty is None else [Score("novelty_score", novelty, values.numeral(novelty))],
        _comments(row),
        _NOVELTY,
    )
    out.references(_merged(row.pop("markers", []), row.pop("supporting_citations", [])))
    out.add(staged.STAGED_CHECKS, _checks(row))
    out.add(staged.STAGED_PITH, [row])
    return None


def _flatten(row: Row) -> list[Row]:
    """Lift each part's fields into the row, and give what the parts say of their model calls."""
    calls = []
    for role, name in _PARTS.items():
        if part := row.pop(name, None):
            if call := {field: part.pop(field) for field in CALL.intersection(part)}:
                call["role"] = role
                calls.append(call)
            row.update(part)
    return calls


def _comments(row: Row) -> list[Row]:
    comments = []
    for severity in ("major", "minor"):
        for comment in row.pop(f"{severity}_comments", ()):
            comment["severity"] = severity
            comments.append(comment)
    return comments


def _merged(markers: list[Row], titles: list[Row]) -> list[Row]:
    """One entry per work. The two lists share only the sentence on why the work is cited."""
    if len(markers) == len(titles) and not any("why" in title for title in titles):
        return [marker | title for marker, title in zip(markers, titles, strict=True)]
    waiting = {marker.get("why", ""): marker for marker in reversed(markers)}
    unmatched = []
    for title in titles:
        if marker := waiting.pop(title.get("why"), None) or _next_alike(markers, title):
            marker.update(title)
        else:
            unmatched.append(title)
    return markers + unmatched


def _next_alike(markers: list[Row], title: Row) -> Row | None:
    """Several works may be cited with one sentence."""
    alike = (marker for marker in markers if marker.get("why", "") == title.get("why"))
    return next((marker for marker in alike if "title" not in marker), None)


def _checks(row: Row) -> list[Row]:
    return [
        {
            "kind": kind,
            "paper_version": row.get("paper_version"),
            "text": text,
            "text_sha256": hashlib.sha256(values.single_spaced(text).encode()).hexdigest(),
        }
        for kind in ("falsifier", "concrete_test")
        if (text := row.get(kind))
    ]


def _is_page(fields: Row) -> bool:
    """Pith's page for a paper has the title and authors that its reviews lack."""
    source = fields.get("source")
    return type(source) is dict and "id" in source and type(fields.get("paper")) is dict


def _stage_page(value: Row, out: Staging) -> None:
    page = PAGE.read(value, out.unknown_fields)
    paper_id = required(page["source"], "id")
    out.paper(paper_id, Authority.MACHINE, subject=paper_id, **page["paper"])
