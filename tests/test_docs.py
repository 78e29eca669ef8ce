"""The manual's examples run, its links lead somewhere, and it describes what the code has."""

import re
import shlex
import shutil
from dataclasses import fields
from pathlib import Path

import cv2
import pytest

import mien
from mien import cli
from mien.results import schema

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pages_with("python")
def test_python_examples_run(page, sample, portrait, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(sample, "visit.mp4")
    cv2.imwrite("portrait.jpg", cv2.imread(str(portrait)))
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


@pages_with("sh")
def test_commands_use_options_that_exist(page, run_mien):
    for block in blocks(page, "sh"):
        for line in re.findall(r"^mien .*", block.replace("\\\n", " "), re.M):
            _, command, *words = shlex.split(line, comments=True)
            status, usage, _ = run_mien(command, "--help")
            assert status == 0, line
            used = {word.split("=")[0] for word in words if re.match(r"--?[a-z]", word)}
            assert used <= set(re.findall(r"--?[a-z][\w-]*", usage)), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_page_and_heading(page):
    for target, heading in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8").lower(), re.M)
            assert heading in {re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles}, target


def test_the_readme_lists_every_page_and_command():
    readme = PAGES[0].read_text("utf-8")
    assert not [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme]
    assert not [name for name in cli.mien.commands if f"mien {name}" not in readme]


def test_every_setting_is_described(tmp_path):
    page = ROOT / "docs/settings.md"
    assert not [
        f.name for f in fields(mien.Settings) if f"`{f.name}`" not in page.read_text("utf-8")
    ]
    (tmp_path / "a.toml").write_text(blocks(page, "toml")[0], "utf-8")
    assert list(mien.Settings.read(tmp_path / "a.toml").zones) == ["table"]


def test_the_columns_page_is_current():
    """The page is what `schema.as_markdown` returns."""
    assert (ROOT / "docs/columns.md").read_text("utf-8") == schema.as_markdown()
