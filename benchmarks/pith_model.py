"""A Pith record in pydantic, and its rows, as the usual hand-written loader would have them."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel


class Call(BaseModel):
    model: str
    tokens_in: int
    tokens_out: int
    duration_ms: int
    temperature: float | None = None
    cost_usd: float | None = None
    reasoning_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None


class Skeptic(Call):
    headline: str
    rationale: str
    concrete_test: str
    verdict_should_be: str
    load_bearing_attack: str
    agreement_with_reader: str


class Comment(BaseModel):
    comment: str
    section: str


class Referee(Call):
    summary: str
    significance: str
    major_comments: list[Comment]
    minor_comments: list[Comment]
    recommendation: str
    confidential_remarks: str


class Editor(Call):
    letter: str
    headline: str
    would_cite: bool
    reading_group: str
    serious_thinker: str
    would_accept_peer_review: bool


class Marker(BaseModel):
    why: str
    marker: str


class Extraction(Call):
    msc: list[str]
    pacs: list[str]
    headline: str
    keywords: list[str]
    falsifier: str
    feed_emoji: str
    pith_summary: str
    feed_headline: str
    feed_subtitle: str
    key_machinery: str
    core_discovery: str
    pith_inferences: list[str]
    forward_implications: list[str]
    supporting_citations: list[Marker]
    fun_headline_variants: list[str]
    weakest_assumption_plain: str
    fun_headline_variants_meta: Call


class Citation(BaseModel):
    cited_title: str
    cited_arxiv_id: str | None
    evidence_quote: str


class Review(BaseModel):
    id: str
    arxiv_id: str
    paper_version: int
    verdict: str
    confidence: str
    novelty_score: float
    correctness_risk: str
    formal_verification: str
    parameter_count: int
    one_line_summary: str
    lead: str
    discovery_kind: str
    skeptic_critique: Skeptic
    referee_report: Referee
    desk_editor: Editor
    pith_extraction: Extraction
    created_at: datetime
    falsifier: str
    supporting_citations: list[Citation]
    review_version: int


_LISTS = ("msc", "pacs", "pith_inferences", "forward_implications", "fun_headline_variants")


def rows_of(review: Review) -> dict[str, list[dict[str, Any]]]:
    """One record's rows in eleven tables."""
    row = review.model_dump()
    referee, extraction = row.pop("referee_report"), row.pop("pith_extraction")
    tables = {
        "skeptics": [row.pop("skeptic_critique")],
        "editors": [row.pop("desk_editor")],
        "citations": row.pop("supporting_citations"),
        "comments": [
            {**comment, "severity": severity}
            for severity in ("major", "minor")
            for comment in referee.pop(f"{severity}_comments")
        ],
        "keywords": [{"keyword": keyword} for keyword in extraction.pop("keywords")],
        "markers": extraction.pop("supporting_citations"),
        "list_items": [{"list": name, "text": t} for name in _LISTS for t in extraction.pop(name)],
        "headline_calls": [extraction.pop("fun_headline_variants_meta")],
        "referees": [referee],
        "extractions": [extraction],
        "reviews": [row],
    }
    for rows in tables.values():
        for child in rows:
            child["review_id"] = review.id
    return tables
