"""Other tools' files: reading coded events, exporting results, and comparing two codings."""

from mien.formats.coded import CodedEvent, CodedEvents, Reading
from mien.formats.reader import read_events

__all__ = ["CodedEvent", "CodedEvents", "Reading", "read_events"]
