import json
import shutil

import pytest

from tests.support import pith_record, refreshed

FORMULA = "=cmd|' /C calc'!A0"


@pytest.fixture(scope="package")
def loaded(tmp_path_factory, seeds):
    """The samples, and a record whose text would do harm if it were not kept as text."""
    folder = tmp_path_factory.mktemp("loaded")
    record = pith_record(1, one_line_summary=FORMULA, lead="\x1b[2J x\r=1+1")
    (folder / "odd.json").write_text(json.dumps(record))
    refreshed(folder / "data", seeds, folder / "odd.json")
    return folder / "data"


@pytest.fixture
def data(loaded, tmp_path):
    return shutil.copytree(loaded, tmp_path / "data", symlinks=True)
