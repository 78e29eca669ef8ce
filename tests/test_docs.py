"""The manual's examples run, its links lead somewhere, and it describes what the code has."""

import inspect
import pkgutil
import re
import shlex
import shutil
from dataclasses import fields
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

import mien
from mien import cli
from mien.results import schema
from synthetic.clips import write_video

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WALKTHROUGHS = [page for page in PAGES if page.name.startswith(("tutorial", "guide-"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pytest.fixture
def examples_folder(sample, portrait, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(sample, "visit.mp4")
    cv2.imwrite("portrait.jpg", cv2.imread(str(portrait)))


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if blocks(p, "python") and p not in WALKTHROUGHS],
    ids=lambda p: p.name,
)
def test_python_examples_run(page, examples_folder):
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


@pytest.mark.parametrize("page", WALKTHROUGHS, ids=lambda page: page.name)
def test_each_step_of_a_walkthrough_runs(page, examples_folder, run_mien):
    """A block after "`NAME`:" is that file. `mien review` waits for a user, and is left out."""
    if "talk.mp4" in (text := page.read_text("utf-8")):
        pictures = (np.hstack([own, own[:, ::-1]]) for own in pictures_of("visit.mp4"))
        write_video("talk.mp4", pictures, 30)
    names = {}
    for file, language, block in re.findall(
        r"(?:`([\w.]+)`:\n\n)?^```(\w+)\n(.*?)^```", text, re.S | re.M
    ):
        if file:
            Path(file).write_text(block, "utf-8")
        elif language == "python":
            exec(compile(block, page.name, "exec"), names)
        for line in re.findall(r"^mien (?!review)(.*)", block, re.M):
            status, _, said = run_mien(*shlex.split(line, comments=True))
            assert status == 0, (line, said)
    if page.name == "tutorial.md":
        published = pd.read_csv("public/study_wide.csv").set_index("episode")
        assert published.blink_rate_per_min.to_dict() == dict(
            names["wide"].set_index("episode").blink_rate_per_min.items()
        )
        assert pd.read_csv("agreement.csv").set_index("action").matched["blink"] == 2


def pictures_of(video):
    capture = cv2.VideoCapture(video)
    while (picture := capture.read()[1]) is not None:
        yield cv2.resize(picture, (386, 288))


def documented():
    """Each function, class and member that the API reference lists."""
    page = (ROOT / "docs/api.md").read_text("utf-8")
    for name, members in re.findall(
        r"^::: (\S+)\n(?:(?: +.*\n)*? +members: \[(.*)\])?", page, re.M
    ):
        yield name, (found := pkgutil.resolve_name(name))
        for member in filter(None, members.split(", ")):
            # A field's description is in the source alone.
            if hasattr(found, member) and not inspect.ismemberdescriptor(getattr(found, member)):
                yield f"{name}.{member}", getattr(found, member)


def test_the_api_reference_has_every_public_name_with_its_parameters():
    listed = dict(documented())
    assert {f"mien.{name}" for name in mien.__all__} <= listed.keys()
    assert not [name for name, own in listed.items() if not inspect.getdoc(own)]
    # These pass on settings, which their own page names.
    assert [
        name
        for name, own in listed.items()
        if inspect.isfunction(own) and "**" in str(inspect.signature(own))
    ] == ["mien.code", "mien.code_study", "mien.Settings.changed"]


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
