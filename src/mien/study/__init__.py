"""Whole jobs: one recording, a study of many, and learning from their codes."""

from pathlib import Path

DEFAULT_OUT = Path("mien-results")
