"""The report's pages, in the order of the menu."""

from robustreviews._report.blocks import Content, Page
from robustreviews._report.pages import (
    agreement,
    citations,
    falsifiers,
    overview,
    sources,
    topics,
    verdicts,
)

PAGES = tuple(
    module.PAGE
    for module in (overview, falsifiers, verdicts, agreement, citations, topics, sources)
)

PAPER_PAGE = Page("paper", "Papers", "", (), lambda _: Content(()), "paper.html")
"""Search, and the view of one paper. The browser fills it from the files of `paper_data`."""
