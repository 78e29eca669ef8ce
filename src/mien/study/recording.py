"""The main job, for one recording: `mien.code` and `mien.load`."""

import logging
from collections.abc import Mapping
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from mien import __version__, results
from mien.errors import MienError
from mien.pipeline import reuse, source
from mien.pipeline.settings import Settings
from mien.results.edits.editor import Editor
from mien.results.storage.folder import drafting, edit_lock, is_result, read_source
from mien.results.storage.writer import refresh
from mien.study import DEFAULT_OUT
from mien.study.batch.manifest import stem_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mien.pipeline.job import Progress

_log = logging.getLogger(__name__)


class Result(results.Result):
    __doc__ = results.Result.__doc__

    @cached_property
    def edit(self) -> Editor:
        """Corrections, such as `result.edit.name("1", "child")`. The tables follow at once."""
        return Editor(self.folder, on_saved=self._follow)

    def _follow(self, edited: results.Result) -> None:
        from mien.report import write_page
        from mien.study.study import follow_edits

        editor = self.edit
        vars(self).clear()
        vars(self).update(vars(edited), edit=editor)
        write_page(self)
        follow_edits(self.folder)

    def render(
        self,
        path: str | Path | None = None,
        *,
        view: Literal["overlay", "scene", "face"] = "overlay",
        start_s: float | None = None,
        end_s: float | None = None,
        video: str | Path | None = None,
        progress: "Progress | None" = None,
    ) -> Path:
        """Write an MP4 with the results drawn on it, as `mien render` does, and return its path.

        `path` is a new file or a folder, by default `private/`. `view` is what to draw, from
        `start_s` to `end_s`. `video` is the recording, if it has moved. `progress` gets the frames
        done and the number in all.
        """
        from mien.report.render import render

        return render(
            self, path, view=view, start_s=start_s, end_s=end_s, video=video, progress=progress
        )

    def plot(
        self, person: str | None = None, *, start_s: float | None = None, end_s: float | None = None
    ) -> "Figure":
        """Events, scores, head angles and movement over time. Needs `mien[plot]`."""
        from mien.report.plot import plot

        return plot(self, person, start_s=start_s, end_s=end_s)

    def _repr_html_(self) -> str:
        from mien.report.notebook import notebook_html

        return notebook_html(self)


def load(folder: str | Path) -> Result:
    """Open a result folder, with its edits applied."""
    result = Result(folder)
    # Events are read now, so that they can be compared with those of a later run.
    _ = result.coding, result.timeline
    if result.loss:
        _log.warning("%s is partial: %s.", folder, result.loss)
    return result


def code(
    video: str | Path,
    out: str | Path = DEFAULT_OUT,
    *,
    settings: Settings | Mapping[str, Any] | str | Path | None = None,
    workers: int | None = None,
    progress: "Progress | None" = None,
    **changes: Any,
) -> Result:
    """Code a video, or a folder of numbered frames, into `out/<its stem>`.

    `settings` is a `Settings`, a dictionary or a settings file, and other keywords change single
    settings, such as `only="face"`. An earlier result is brought up to date: only what it lacks is
    measured, and it loses no edit, signal or time. `workers` limits the processes that share a long
    recording, by default one for each core. `progress` gets the frames done, and about how many
    there are in all, or None.
    """
    if workers is not None and workers < 1:
        raise MienError("Give one or more workers.")
    path, chosen = Path(video), Settings.of(settings, **changes)
    folder = Path(out) / stem_of(path)
    code_recording(path, folder, chosen, threads=workers or 0, progress=progress)
    return load(folder)


def code_recording(
    path: Path,
    folder: Path,
    settings: Settings,
    *,
    threads: int = 0,
    progress: "Progress | None" = None,
) -> bool:
    """Bring the result in `folder` up to date, and say whether that took a run.

    `threads` is the number of cores to use, or 0 for all. Waits for another job on the same folder.
    """
    if is_current(path, folder, settings):
        return False
    from mien.pipeline import job
    from mien.pipeline.areas import check_areas
    from mien.report import playback, write_report

    video = source.open_video(path, settings)
    with drafting(folder) as draft:
        if is_current(path, folder, settings):
            return False
        place = source.describe(path, folder)
        earlier = _earlier_run(path, folder)
        settings = reuse.keeping(earlier, settings)
        check_areas(settings, video.width, video.height)
        if unset := reuse.no_longer_set(earlier, settings):
            _log.warning("%s was coded with %s, and now is without.", folder, " and ".join(unset))
        stale = reuse.to_measure(earlier, settings)
        kept = [each.name for each in settings.signals if each.measure and each not in stale]
        if earlier and kept:
            reuse.carry_over(earlier, draft, kept)
            measured = {name: earlier.run[name] for name in job.SOURCE_ENTRIES}
        if stale:
            copies = threads != 1 and not video.plays_in_browsers and not kept
            with playback.copying(path, settings, draft) if copies else nullcontext():
                measured = job.measure(
                    video, draft, settings, stale, threads=threads, progress=progress
                )
        if source.describe(path, folder) != place:
            raise MienError(f"{path} changed while it was read. Code it once it is whole.")
        source.write_source(draft, place)
        job.finish(draft, folder, settings, measured, write_report)
    return True


def is_current(path: Path, folder: Path, settings: Settings) -> bool:
    """Whether `folder` holds this recording's result under these settings.

    Cheap unless the file was touched. It also brings the summary up to date with the edits.
    """
    result = _earlier_run(path, folder)
    if not result or not _fits(result, reuse.keeping(result, settings)):
        return False
    if read_source(folder) != source.describe(path, folder):
        # The video was moved or touched, but is the same. The report must find it again.
        return False
    with edit_lock(folder):
        if refresh(result := results.Result(folder)):
            from mien.report import write_page

            write_page(result)
    return True


def _earlier_run(path: Path, folder: Path) -> results.Result | None:
    """The result in `folder`, if it is of the very pictures that `path` now holds."""
    if not path.exists() or not is_result(folder):
        return None
    result, was = results.Result(folder), read_source(folder)
    now = source.describe(path, folder)
    same_place = any(was.get(key) == now[key] for key in ("path", "relative"))
    if same_place and was["stamp"] == now["stamp"]:
        return result
    if result.run["input"].get("sha256") == source.content_hash(path):
        return result
    if not same_place or result.video_path not in (None, path.resolve()):
        raise MienError(
            f"{folder} holds the result of another recording ({was.get('path', 'no path')}). "
            "Choose another output folder, or remove that result."
        )
    return None


def _fits(result: results.Result, settings: Settings) -> bool:
    """Whether a run is whole, and was made by this version under these settings."""
    run = result.run
    return (
        run["versions"]["mien"] == __version__
        and run["settings"] == settings.record()
        and all(reuse.is_current(signal, result, settings) for signal in settings.signals)
        and all((result.folder / name).exists() for name in run["files"])
    )
