"""Videos of a conversation with known truth, put together from clips of one talker each."""

import zipfile
from fractions import Fraction

import av
import cv2
import numpy as np

from mien.speech.sound import blocks_of
from mien.speech.voice_activity import RATE_HZ
from mien.video import Video
from synthetic.rendered_face import RenderedFace

FPS = 25


def pictures_at(path, times_s, size):
    """The clip's BGR pictures that are on show at rising times, scaled to `size`."""
    with av.open(str(path)) as container:
        frames = container.decode(video=0)
        shown, coming = next(frames), next(frames)
        start_s = shown.time
        for time_s in times_s:
            while coming is not None and coming.time - start_s <= time_s + 1e-3:
                shown, coming = coming, next(frames, None)
            yield cv2.resize(shown.to_ndarray(format="bgr24"), size, interpolation=cv2.INTER_AREA)


def sound_of(path, seconds):
    """Mono samples at 16 kHz and a usual level, with silence after the clip's end."""
    heard = np.nan_to_num(np.hstack([b.samples for b in blocks_of(Video(path).sound())])).mean(0)
    count = round(seconds * RATE_HZ)
    return np.pad(heard, (0, count))[:count] * (0.05 / heard.std())


def tiled(*clips):
    """Each frame's pictures side by side, or two over two."""
    for own in zip(*clips, strict=True):
        yield np.vstack([np.hstack(own[first : first + 2]) for first in range(0, len(own), 2)])


def write_with_sound(path, pictures, samples, fps=FPS, sound_from_s=0.0):
    """`samples` is (channels, n) at 16 kHz, or None."""
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", Fraction(fps), {"crf": "16", "preset": "ultrafast"})
        sound = None
        if samples is not None:
            sound = container.add_stream("aac", RATE_HZ, layout=f"{len(samples)}c")
        for number, picture in enumerate(pictures):
            if not number:
                video.codec_context.height, video.codec_context.width = picture.shape[:2]
            container.mux(video.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        container.mux(video.encode())
        if sound is not None:
            planes = np.ascontiguousarray(samples, np.float32)
            piece = av.AudioFrame.from_ndarray(planes, "fltp", sound.codec_context.layout.name)
            piece.sample_rate, piece.time_base = RATE_HZ, Fraction(1, RATE_HZ)
            piece.pts = round(sound_from_s * RATE_HZ)
            container.mux([*sound.encode(piece), *sound.encode()])
    return path


def neutral_faces(shared):
    """Every twelfth person of the London set."""
    with zipfile.ZipFile(shared / "stills/london.zip") as archive:
        names = sorted(name for name in archive.namelist() if "neutral" in name)[::12]
        files = [np.frombuffer(archive.read(name), np.uint8) for name in names]
    return [cv2.imdecode(file, cv2.IMREAD_COLOR) for file in files]


class TwoHeads:
    """One head far back on the left, who looks about, and a near partner on the right."""

    SIZE, FAR_PX, NEAR_PX = (800, 400), 62.0, 130.0

    def __init__(self, looker, partner, partner_x_px=600):
        self._faces = RenderedFace(looker), RenderedFace(partner)
        self._places_px = (300, 170), (partner_x_px, 170)
        focal_px, centre_px = max(self.SIZE), (np.array(self.SIZE) - 1) / 2
        far_mm, near_mm = (
            np.append(at - centre_px, focal_px) * np.ptp(face.points_mm[[33, 263], 0]) / span_px
            for face, at, span_px in zip(
                self._faces, self._places_px, (self.FAR_PX, self.NEAR_PX), strict=True
            )
        )
        x, y, z = near_mm - far_mm
        self.on_partner_deg = np.degrees([np.arctan2(-x, np.hypot(y, z)), np.arctan2(-y, -z)])
        """The yaw and pitch at which the first faces the second."""

    def pictures(self, offsets_deg):
        """For each (yaw, pitch) by which the first head misses the second."""
        random = np.random.default_rng(0)
        for number, offset_deg in enumerate(offsets_deg):
            picture, sway_deg = (120, 125, 130), 8 * np.sin(number / 9)
            poses = self.on_partner_deg + offset_deg, (10 + sway_deg, 0)
            for face, at_px, span_px, pose in zip(
                self._faces, self._places_px, (self.FAR_PX, self.NEAR_PX), poses, strict=True
            ):
                picture = face.draw(
                    *pose, size=self.SIZE, at_px=at_px, outer_eye_px=span_px, background=picture
                )
            yield cv2.add(picture, random.integers(0, 5, picture.shape, np.uint8))
