"""The tables of what is said around a review, and of what is said in confidence."""

from robustreviews._schema.reviews import PAPER_ID, REVIEW_ID, SOURCE
from robustreviews._schema.table import Column, Table

REPLY_COLUMNS = (
    Column("reply_id", "VARCHAR", "The note's id. For a review, also its review_id."),
    SOURCE,
    Column("kind", "VARCHAR", "Its kind, such as Official_Comment or Decision.", required=True),
    Column("reply_to", "VARCHAR", "The note that it answers."),
    Column("author", "VARCHAR", "Its signature. NULL unless it is public."),
    Column("written_at", "TIMESTAMP", "When this version was written, in UTC."),
    Column("is_public", "BOOLEAN", "Whether everyone may read it.", required=True),
    Column("title", "VARCHAR", "Its title. NULL unless it is public."),
    Column("text", "VARCHAR", "Its public text. A review's text is in comments instead."),
    Column("confidential_text", "VARCHAR", "Its text that is not public.", confidential=True),
)

REPLIES = Table(
    "replies",
    "reviews",
    "One row per reply in a paper's OpenReview forum or PeerRead entry, in its current version.",
    (REPLY_COLUMNS[0], PAPER_ID, *REPLY_COLUMNS[1:]),
    key=("reply_id",),
)

CONFIDENTIAL_COMMENTS = Table(
    "confidential_comments",
    "reviews",
    "One row per part of a current review that is not public. Pith's is in pith_reviews.",
    (
        REVIEW_ID,
        Column("position", "BIGINT", "Its place in the review, from 1.", bounds=(1, None)),
        Column("section", "VARCHAR", "The part of the review form."),
        Column("confidential_text", "VARCHAR", "The comment.", confidential=True),
    ),
    key=("review_id", "position"),
)
