import pytest

from robustreviews._config import load_settings
from robustreviews._errors import UsageError


@pytest.fixture
def toml(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "robustreviews.toml"


def test_a_flag_beats_the_environment_which_beats_the_file(toml, monkeypatch):
    assert load_settings().data_path == toml.with_name("data")
    toml.write_text('data_dir = "file"\n[falsify]\nseed = 1\nscale = "full"')
    assert load_settings().data_path.name == "file"
    monkeypatch.setenv("ROBUSTREVIEWS_DATA_DIR", "environment")
    monkeypatch.setenv("ROBUSTREVIEWS_SEED", "2")
    settings = load_settings({"data_dir": None})
    assert (settings.data_path.name, settings.falsify.seed) == ("environment", 2)
    settings = load_settings({"data_dir": "flag", "falsify.seed": 0})
    assert (settings.data_path.name, settings.falsify.seed) == ("flag", 0)
    assert settings.falsify.scale == "full"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_paths_in_the_file_are_relative_to_it(toml, monkeypatch, encoding):
    elsewhere = toml.with_name("project")
    elsewhere.mkdir()
    (elsewhere / "other.toml").write_text('sources = ["ré/*.json"]\r\n', encoding=encoding)
    monkeypatch.setenv("ROBUSTREVIEWS_CONFIG", "project/other.toml")
    settings = load_settings()
    assert settings.sources == (f"{elsewhere}/ré/*.json",)
    assert settings.data_path == elsewhere / "data"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sorces = []", "unknown `sorces`"),
        ("clusters = 0", "clusters"),
        ('sources = "one"', "sources"),
        ("clusters = ", "Invalid value"),
        ('[schedule]\ntimezone = "Mars/Olympus"', "time zone"),
        ('[schedule]\nwebhook = "file:///x"', "schedule.webhook"),
    ],
)
def test_a_wrong_setting_names_the_file_and_the_cause(toml, text, cause):
    toml.write_text(text)
    with pytest.raises(UsageError, match=rf"robustreviews\.toml: .*{cause}"):
        load_settings()
