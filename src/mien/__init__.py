"""Mien codes human behaviour from video."""

__version__ = "0.1.0"
