"""Other tools' files: reading coded events and exporting results."""

from mien.formats.annotations.coded import CodedEvent, CodedEvents, ReadOptions
from mien.formats.annotations.reader import read_events

__all__ = ["CodedEvent", "CodedEvents", "ReadOptions", "read_events"]
