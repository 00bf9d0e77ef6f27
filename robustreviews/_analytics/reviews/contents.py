"""The texts of current reviews and replies. They are views, so that no refresh copies them."""

from robustreviews._analytics.reviews.papers import PAPER_RECORDS
from robustreviews._analytics.reviews.versions import VERSION_RECORDS
from robustreviews._schema import Derivation, Table, staged, view
from robustreviews._schema.pith import MODEL_CALLS, PITH_LIST_ITEMS, PITH_LISTS, PITH_REVIEWS
from robustreviews._schema.replies import CONFIDENTIAL_COMMENTS, REPLIES
from robustreviews._schema.reviews import CHECKS, COMMENTS


def _of_current_reviews(
    output: Table, rows: Table, select: str = "*", where: str = "true"
) -> Derivation:
    keys = "record_id, item" if "item" in rows.column_names else "record_id"
    return view(
        output,
        [VERSION_RECORDS, rows],
        f"SELECT {select} FROM {rows.sql_name} JOIN internal.version_records USING ({keys}) "
        f"WHERE is_current AND {where}",
    )


_LIST_ITEMS = " UNION ALL ".join(
    f"""SELECT review_id, '{name}' AS list, generate_subscripts({name}, 1) AS position,
        unnest({name}) AS text
    FROM internal.staged_pith JOIN internal.version_records USING (record_id) WHERE is_current"""
    for name in PITH_LISTS
)

_REPLIES = """
SELECT * FROM internal.staged_replies JOIN internal.paper_records USING (record_id)
SEMI JOIN (
    SELECT reply_id, record_id FROM internal.staged_replies
    QUALIFY deleted IS NOT TRUE AND 1 = row_number() OVER (
        PARTITION BY reply_id ORDER BY written_at DESC NULLS LAST, sequence DESC
    )
) USING (reply_id, record_id)
"""

DERIVATIONS = (
    _of_current_reviews(COMMENTS, staged.STAGED_COMMENTS, where="confidential_text IS NULL"),
    _of_current_reviews(
        CONFIDENTIAL_COMMENTS, staged.STAGED_COMMENTS, where="confidential_text IS NOT NULL"
    ),
    _of_current_reviews(CHECKS, staged.STAGED_CHECKS, "*, review_id || ':' || kind AS check_id"),
    _of_current_reviews(PITH_REVIEWS, staged.STAGED_PITH),
    _of_current_reviews(MODEL_CALLS, staged.STAGED_CALLS),
    view(PITH_LIST_ITEMS, [VERSION_RECORDS, staged.STAGED_PITH], _LIST_ITEMS),
    view(REPLIES, [PAPER_RECORDS, staged.STAGED_REPLIES], _REPLIES),
)
