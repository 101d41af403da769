from fnmatch import fnmatch
from pathlib import Path
from types import SimpleNamespace

import pytest

from ssvae.features.encoder import pins
from ssvae.features.encoder.licence import PINNED_LICENCES
from ssvae.serving.notices import LICENCE_FILE, NOTICE_FILE, write_notices

ROOT = Path(__file__).parents[3]


def notice(folder, encoder, parts=("encoder",), tuned=None):
    settings = SimpleNamespace(named_encoder=encoder and str(encoder))
    fit = SimpleNamespace(fine_tuning=tuned and SimpleNamespace(encoder=tuned))
    record = SimpleNamespace(ensemble=fit)
    write_notices(SimpleNamespace(settings=settings, parts=parts, record=record), folder)
    return (folder / NOTICE_FILE).read_text()


def test_our_licence_goes_with_every_export_and_into_the_wheel(tmp_path):
    from setuptools.config.pyprojecttoml import load_file

    assert "no pretrained encoder" in notice(tmp_path, None)
    assert (tmp_path / LICENCE_FILE).read_bytes() == (ROOT / "LICENSE").read_bytes()
    patterns = load_file(ROOT / "pyproject.toml")["tool"]["setuptools"]["package-data"]["*"]
    assert any(fnmatch("LICENSE", each) for each in patterns)


def test_a_pinned_encoders_licence_is_known_without_its_files(tmp_path):
    assert PINNED_LICENCES.keys() == pins.PINS.keys()
    assert f"Encoder: {pins.E5}\nLicence: mit\n" in notice(tmp_path, pins.E5)
    assert "holds the weights" not in notice(tmp_path, pins.E5, ["student"])
    both = notice(tmp_path, pins.MPNET, tuned=pins.E5)
    assert f"{pins.MPNET}\nLicence: apache-2.0\n" in both and f"{pins.E5}\nLicence: mit\n" in both


@pytest.mark.parametrize(
    ("card", "licence"),
    [
        ("---\nlicense: cc-by-nc-4.0\n---\nlicense: mit", "cc-by-nc-4.0\n"),
        ("---\nlicense:\n- mit\n- gpl-3.0\n---\n", "mit, gpl-3.0\n"),
        ("---\nlicense: other\nlicense_name: ours\n---\n", "other, ours\n"),
        ("---\nlicense: [\n---\n", "unknown"),
        ("# No metadata", "unknown"),
        (None, "unknown"),
    ],
)
def test_a_folders_licence_comes_from_its_card_and_its_path_stays_private(tmp_path, card, licence):
    (tmp_path / "mine").mkdir()
    if card:
        (tmp_path / "mine" / "README.md").write_text(card)
    assert f"Encoder: mine\nLicence: {licence}" in notice(tmp_path, tmp_path / "mine")


def test_a_downloaded_encoders_licence_comes_from_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert "Encoder: owner/name\nLicence: unknown" in notice(tmp_path, "owner/name")
    cached = tmp_path / "models--owner--name"
    (snapshot := cached / "snapshots" / "abc").mkdir(parents=True)
    (snapshot / "README.md").write_text("---\nlicense: mit\n---\n")
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text("abc")
    for name in ("owner/name", snapshot):
        assert "Encoder: owner/name\nLicence: mit\n" in notice(tmp_path, name)
