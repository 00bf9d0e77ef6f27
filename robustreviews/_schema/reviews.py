"""The tables that every review format fills, and that the analytics read."""

from robustreviews._schema.table import Column, Table

PAPER_ID = Column("paper_id", "VARCHAR", "The paper.", required=True, references="papers.paper_id")
REVIEW_ID = Column(
    "review_id", "VARCHAR", "The review.", required=True, references="reviews.review_id"
)
SOURCE = Column(
    "source",
    "VARCHAR",
    "The format it came in: pith, openreview, papercopilot, peerread, scienceparse or table.",
    required=True,
)
COLLECTION = Column(
    "collection",
    "VARCHAR",
    "The reviews that share one review form, such as a venue and year, Pith, or one table file. "
    "Scores are comparable only within a collection.",
    required=True,
)

PAPERS = Table(
    "papers",
    "reviews",
    "One row per paper, joined across all sources that share its id.",
    (
        Column("paper_id", "VARCHAR", "The arXiv id without version, else the source's id."),
        Column("title", "VARCHAR", "The title. Pith records have none."),
        Column("abstract", "VARCHAR", "The abstract."),
        Column("authors", "VARCHAR[]", "The authors' names."),
        Column("venue", "VARCHAR", "The venue it was submitted to, without the year."),
        Column("year", "BIGINT", "The venue's year, else the year of the arXiv id."),
        Column("area", "VARCHAR", "The venue's own area label. Clustering never reads it."),
        Column("arxiv_id", "VARCHAR", "The arXiv id without version."),
        Column("doi", "VARCHAR", "The DOI, in lower case."),
        Column(
            "outcome",
            "VARCHAR",
            "The venue's decision, never a machine's verdict. NULL while undecided or unknown.",
            values=("accepted", "rejected", "withdrawn", "desk_rejected"),
        ),
        Column("decision", "VARCHAR", "The decision in the source's own words, such as Oral."),
        Column(
            "sources",
            "VARCHAR[]",
            "The formats that mention the paper.",
            lineage=("staged_papers.source",),
        ),
        Column(
            "other_ids",
            "VARCHAR[]",
            "The sources' own ids, where the arXiv id replaced them.",
            lineage=("staged_papers.paper_id",),
        ),
    ),
    key=("paper_id",),
)

_REVIEW_COLUMNS = (
    PAPER_ID,
    SOURCE,
    COLLECTION,
    Column("reviewer", "VARCHAR", "The reviewing model, or the reviewer's pseudonym."),
    Column(
        "reviewer_kind",
        "VARCHAR",
        "Who wrote it. NULL where the source does not say.",
        values=("human", "machine"),
    ),
    Column("verdict", "VARCHAR", "The reviewer's own verdict. Not the venue's decision."),
    Column("rating", "DOUBLE", "The overall score, on the source's scale (see scores.scale)."),
    Column("novelty_score", "DOUBLE", "The novelty score, on the source's scale."),
    Column("summary", "VARCHAR", "The review's summary; one_line_summary in Pith."),
    Column("written_at", "TIMESTAMP", "When this version was written, in UTC."),
    Column("record_id", "VARCHAR", "The row of raw_records that it came from."),
)
VERSION = Column(
    "version", "BIGINT", "The version's rank: 1 is the oldest.", required=True, bounds=(1, None)
)

REVIEW_VERSIONS = Table(
    "review_versions",
    "reviews",
    "One row per version of a review, oldest first.",
    (
        Column("review_id", "VARCHAR", "The review."),
        VERSION,
        Column("is_current", "BOOLEAN", "Whether it is the version in reviews.", required=True),
        *_REVIEW_COLUMNS,
    ),
    key=("review_id", "version"),
)

REVIEWS = Table(
    "reviews",
    "reviews",
    "One row per review, in its current version.",
    (Column("review_id", "VARCHAR", "The review."), VERSION, *_REVIEW_COLUMNS),
    key=("review_id",),
)

_SCORE_COLUMNS = (
    Column("name", "VARCHAR", "The source's field name, in lower case."),
    Column(
        "role",
        "VARCHAR",
        "What the score measures, where it is one that the analytics compare. A review has at "
        "most one score in each role. novelty_proxy stands in where no novelty is asked for.",
        values=("rating", "novelty", "novelty_proxy", "correctness", "confidence"),
    ),
    Column("value", "DOUBLE", "The number, as the source gives it.", required=True),
    Column("raw", "VARCHAR", "The value as written, with its label if it has one."),
    Column(
        "scale",
        "VARCHAR",
        "The scale's name: collection and field.",
        required=True,
        lineage=("version_records.collection", "staged_scores.name"),
    ),
    Column("scale_min", "DOUBLE", "The scale's lowest value, where it is known."),
    Column("scale_max", "DOUBLE", "The scale's highest value, where it is known."),
    Column(
        "on_scale",
        "BOOLEAN",
        "False for a value outside the known scale, such as 0 for 'not applicable'. "
        "The analytics leave those out.",
        required=True,
        lineage=("staged_scores.value", "staged_scores.scale_min", "staged_scores.scale_max"),
    ),
)

SCORES = Table(
    "scores",
    "reviews",
    "One row per score in a current review.",
    (REVIEW_ID, *_SCORE_COLUMNS),
    key=("review_id", "name"),
)

SCORE_VERSIONS = Table(
    "score_versions",
    "reviews",
    "One row per score in any version of a review. Version 1 holds the earliest scores loaded.",
    (
        Column("review_id", "VARCHAR", "The review.", references="review_versions.review_id"),
        VERSION,
        *_SCORE_COLUMNS,
    ),
    key=("review_id", "version", "name"),
)

COMMENTS = Table(
    "comments",
    "reviews",
    "One row per referee comment in a current review.",
    (
        REVIEW_ID,
        Column("position", "BIGINT", "Its place in the review, from 1.", bounds=(1, None)),
        Column("severity", "VARCHAR", "major or minor in Pith; NULL in other formats."),
        Column("section", "VARCHAR", "The part of the paper, or of the review form."),
        Column("text", "VARCHAR", "The comment."),
    ),
    key=("review_id", "position"),
)

KEYWORDS = Table(
    "keywords",
    "reviews",
    "One row per keyword of a paper.",
    (
        PAPER_ID,
        Column(
            "keyword",
            "VARCHAR",
            "The keyword, trimmed and in lower case.",
            lineage=("staged_papers.keywords",),
        ),
    ),
    key=("paper_id", "keyword"),
)

PAPER_REFERENCES = Table(
    "paper_references",
    "reviews",
    "One row per entry in a paper's reference list, as written. citations resolves them to works.",
    (
        PAPER_ID,
        Column("position", "BIGINT", "Its place in the paper's list, from 1.", bounds=(1, None)),
        Column("marker", "VARCHAR", "How the paper cites it, such as [3]. Local to the paper."),
        Column("title", "VARCHAR", "The cited title. NULL where only a marker is known."),
        Column("authors", "VARCHAR[]", "The cited authors."),
        Column("venue", "VARCHAR", "The cited venue, which often holds an arXiv id."),
        Column("year", "BIGINT", "The cited year."),
        Column("arxiv_id", "VARCHAR", "The cited arXiv id, where the source has a field for it."),
        Column("doi", "VARCHAR", "The cited DOI, where the source has a field for it."),
        Column("why", "VARCHAR", "The reviewer's note on what the paper takes from it."),
    ),
    key=("paper_id", "position"),
)

CHECK_KINDS = ("falsifier", "concrete_test")

CHECKS = Table(
    "checks",
    "reviews",
    "One row per runnable check that a current review proposes.",
    (
        Column(
            "check_id",
            "VARCHAR",
            "The review's id, a colon, and the kind.",
            lineage=("version_records.review_id", "staged_checks.kind"),
        ),
        PAPER_ID,
        REVIEW_ID,
        Column("paper_version", "BIGINT", "The version of the paper that was reviewed."),
        Column("kind", "VARCHAR", "Which of the review's checks it is.", values=CHECK_KINDS),
        Column("text", "VARCHAR", "The check, in prose. It is never executed.", required=True),
        Column(
            "text_sha256",
            "VARCHAR",
            "SHA-256 of the text, in UTF-8, with each run of white space as one space and none "
            "at the ends. It binds a falsifier to the check.",
            required=True,
        ),
    ),
    key=("check_id",),
)
