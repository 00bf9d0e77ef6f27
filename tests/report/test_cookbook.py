import re

import duckdb

from robustreviews._report.questions import QUESTIONS
from tests.support import ROOT

COOKBOOK = (ROOT / "docs/cookbook.md").read_text(encoding="utf-8")
SECTIONS = re.findall(r"^## (\d+)\. (.*?)\n(.*?)(?=^## |\Z)", COOKBOOK, re.DOTALL | re.MULTILINE)
QUERIES = [sql for *_, text in SECTIONS for sql in re.findall(r"```sql\n(.*?)```", text, re.DOTALL)]


def answered(store):
    with duckdb.connect(store.layout.database, read_only=True) as database:
        return {sql for sql in QUERIES if database.execute(sql).fetchall()}


def test_it_has_a_query_for_each_of_the_reports_questions():
    found = {int(number): question for number, question, text in SECTIONS if "```sql" in text}
    assert found == {number: question for number, (_, question) in QUESTIONS.items()}


def test_every_query_runs_on_an_empty_database(load):
    assert answered(load("empty")) == set()


def test_every_query_gives_rows_on_some_data(load):
    found = set().union(*(answered(load(name)) for name in ("samples", "venues", "awkward")))
    assert set(QUERIES) - found == set()
