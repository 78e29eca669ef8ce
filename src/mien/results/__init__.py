"""The result folder: its tables, their schema, and the user's edits to them."""

from mien.results.events import Coding, Event, Span
from mien.results.result import Result
from mien.results.timeline import Timeline

__all__ = ["Coding", "Event", "Result", "Span", "Timeline"]
