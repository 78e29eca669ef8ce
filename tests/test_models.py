import hashlib
import zipfile

import pytest

from mien import MienError, models
from mien.models.cache import fetch_asset

CONTENT = b"weights"
ASSET = models.Asset("toy==1.0", "toy/net.bin", hashlib.sha256(CONTENT).hexdigest(), "a toy")


@pytest.fixture
def index(tmp_path, monkeypatch):
    """pip sees this folder and nothing else, and Mien's cache is empty."""
    folder = tmp_path / "index"
    folder.mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", folder.as_uri())
    monkeypatch.setenv(models.FOLDER_VARIABLE, str(tmp_path / "cache"))
    return folder


def publish(index, content):
    with zipfile.ZipFile(index / "toy-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("toy/net.bin", content)
        wheel.writestr(
            "toy-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: toy\nVersion: 1.0\n"
        )
        wheel.writestr("toy-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")


def test_a_file_is_fetched_once_and_again_if_altered(index):
    publish(index, CONTENT)
    fetch_asset(ASSET).write_bytes(b"altered")
    assert fetch_asset(ASSET).read_bytes() == CONTENT
    next(index.iterdir()).unlink()
    assert fetch_asset(ASSET).read_bytes() == CONTENT


def test_a_wrong_hash_is_refused_and_nothing_is_kept(index):
    publish(index, b"other weights")
    with pytest.raises(MienError, match="wrong SHA-256"):
        fetch_asset(ASSET)
    assert not (models.cache_folder() / ASSET.filename).exists()


def test_with_no_network_the_message_says_what_to_do(index, run_mien):
    status, _, error = run_mien("models")
    assert status == 1
    assert "mien models --folder" in error.splitlines()[-1]
    status, listing, _ = run_mien("models", "--check")
    assert (status, listing.count("missing")) == (1, len(models.ASSETS))
