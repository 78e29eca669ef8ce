"""`python -m mien` is the `mien` command."""

from mien.cli import console

if __name__ == "__main__":
    console()
