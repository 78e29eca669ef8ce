"""Follow every face through a video."""

import threading
from collections.abc import Iterable

from mien.face import bias
from mien.face.crops import Box, Window
from mien.face.face import Face, Reasons, measure
from mien.face.geometry import Geometry, lifted
from mien.face.head import FaceSettings, Head
from mien.face.mesh import Mesh
from mien.face.patch import Patch
from mien.face.pose import Camera
from mien.face.search import Search, covers
from mien.video import Frame


class FaceTracker:
    def __init__(self, settings: FaceSettings | None = None) -> None:
        self.settings = settings or FaceSettings()
        self._mesh, self._search = Mesh(), Search()
        self._tracks: dict[int, tuple[Window, Head | None]] = {}
        self._lost: dict[int, tuple[Window, Head | None]] = {}
        self._count = 0

    def people(self) -> dict[int, int]:
        """For each track that is a person, the first track of that person."""
        return {track: track for track in range(self._count)}

    def update(self, frame: Frame, hints: Iterable[Box] = ()) -> list[Face]:
        camera = Camera.for_picture(frame.width, frame.height, self.settings.focal_length_px)
        known = [window for window, _ in self._tracks.values()]
        for hit in self._search.update(frame, known, hints, urgent=False):
            if not any(covers(hit.window, window) for window, _ in self._tracks.values()):
                seen = self._mesh(frame, hit.window)
                if seen.logit > 3:
                    back = [n for n, (w, _) in self._lost.items() if covers(w, seen.next_window)]
                    self._tracks[back[0] if back else self._count] = seen.next_window, None
                    self._count += not back
                    self._lost.pop(back[0] if back else -1, None)
        faces = []
        for number, (window, fitter) in list(self._tracks.items()):
            seen = self._mesh(frame, window)
            if seen.logit < 0:
                self._lost[number] = self._tracks.pop(number)
                self._search.forget()
                continue
            reading = bias.read(seen.points)
            view = bias.corrected_anchors(seen.points, reading)
            head = fitter or Head(view, camera, frame.time_s, self.settings)
            self._tracks[number] = seen.next_window, head
            head.update(view, Patch.from_crop(self._mesh.crop, window), frame.time_s)
            head.fitter.offer(view, head.pose.view_deg(), frame.time_s)
            faces.append(
                measure(
                    number,
                    seen.points,
                    reading.landmarks_mm,
                    head.fitter.geometry,
                    head.pose,
                    Reasons(),
                )
            )
        return faces


_networks = threading.local()


def find_faces(frame: Frame, settings: FaceSettings | None = None) -> list[Face]:
    if not hasattr(_networks, "mesh"):
        _networks.mesh, _networks.search = Mesh(), Search()
    camera = Camera.for_picture(frame.width, frame.height, settings and settings.focal_length_px)
    faces: list[Face] = []
    taken: list[Window] = []
    for hit in _networks.search.everywhere(frame):
        if not any(covers(hit.window, window) for window in taken):
            seen = _networks.mesh(frame, _networks.mesh(frame, hit.window).next_window)
            if seen.logit > 0 and not any(covers(seen.next_window, window) for window in taken):
                taken.append(seen.next_window)
                reading = bias.read(seen.points)
                anchors, pose = lifted(bias.corrected_anchors(seen.points, reading), camera)
                faces.append(
                    measure(
                        len(faces),
                        seen.points,
                        reading.landmarks_mm,
                        Geometry(anchors, camera),
                        pose,
                        Reasons(),
                    )
                )
    return faces
