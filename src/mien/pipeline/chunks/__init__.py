"""A long recording is measured in chunks of time, each in a process with trackers of its own.

Where the chunks begin depends on the recording alone, so any number of cores gives the same result.
"""
