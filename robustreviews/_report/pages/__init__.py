"""The report's pages, in the order of the menu."""

from robustreviews._report.blocks import Content, Page
from robustreviews._report.pages.agreement import AGREEMENT_PAGE
from robustreviews._report.pages.citations import CITATIONS_PAGE
from robustreviews._report.pages.falsifiers import FALSIFIERS_PAGE
from robustreviews._report.pages.overview import OVERVIEW_PAGE
from robustreviews._report.pages.sources import SOURCES_PAGE
from robustreviews._report.pages.topics import TOPICS_PAGE
from robustreviews._report.pages.verdicts import VERDICTS_PAGE

PAGES = (
    OVERVIEW_PAGE,
    FALSIFIERS_PAGE,
    VERDICTS_PAGE,
    AGREEMENT_PAGE,
    CITATIONS_PAGE,
    TOPICS_PAGE,
    SOURCES_PAGE,
)

PAPER_PAGE = Page("paper", "Papers", "", (), lambda _: Content(()), "paper.html")
"""Search, and the view of one paper. The browser fills it from the files of `paper_data`."""
