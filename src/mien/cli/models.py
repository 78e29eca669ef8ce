"""`mien models`."""

import os
from pathlib import Path

import click


@click.command()
@click.option("--folder", type=Path, help="Use this folder, to copy to a machine with no network.")
@click.option("--check", is_flag=True, help="Only check; fetch nothing.")
def models(folder: Path | None, check: bool) -> int:
    """Fetch, check and list the networks and the samples."""
    from mien.models import ASSETS, FOLDER_VARIABLE, cache_folder, fetch, is_intact

    if folder is not None:
        os.environ[FOLDER_VARIABLE] = str(folder.absolute())
    if not check:
        for name in ASSETS:
            fetch(name)
    print(f"In {cache_folder()}:")
    intact = {asset: is_intact(asset) for asset in ASSETS.values()}
    for asset, is_good in intact.items():
        print(f"  {'ok' if is_good else 'missing or altered'}  {asset.filename}: {asset.credit}")
    if folder is not None:
        print(f"To use them, set {FOLDER_VARIABLE} to this folder.")
    return int(not all(intact.values()))
