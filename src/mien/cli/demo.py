"""`mien demo`."""

from pathlib import Path

import click

from mien.cli import options
from mien.cli.progress import FrameProgress


@click.command()
@options.out(Path("mien-demo"))
def demo(out: Path) -> None:
    """Code a built-in sample: four seconds of someone talking."""
    from mien.models import fetch
    from mien.results.summary import summarise
    from mien.study.recording import code

    with FrameProgress("sample") as progress:
        result = code(fetch("sample"), out, masks=True, progress=progress)
    print(f"{'person':8}{'action':14}{'count':>6}{'observable_s':>14}")
    for row in summarise(result.coding, result.timeline):
        if row.person is not None:
            count = "" if row.events is None else row.events
            print(f"{row.person:8}{row.action:14}{count:>6}{row.observable_s:>14.1f}")
    print(f"\nOpen {result.folder / 'report.html'} in a browser. The tables are beside it.")
