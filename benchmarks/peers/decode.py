"""The ceiling: threaded decoding with no conversion."""

import sys

import av

with av.open(sys.argv[1]) as container:
    container.streams.video[0].codec_context.thread_type = "AUTO"
    print(sum(1 for _ in container.decode(video=0)))
