"""Faces that have no past: those in a photograph, and those new to a video."""

import threading
from collections.abc import Iterable

from mien.errors import MienError
from mien.face import visibility
from mien.face.balance import Balance
from mien.face.crops import Window
from mien.face.detector import Detection
from mien.face.face import Face, measure
from mien.face.geometry import Geometry, lifted
from mien.face.head import FaceSettings
from mien.face.look import Look, look_at
from mien.face.mesh import own_mesh
from mien.face.pose import Camera
from mien.face.search import Search, covers
from mien.video import Frame

MOST_FACES = 64
# A doubtful detection needs a sure mesh, and the other way round.
_LEAST_EVIDENCE, _DETECTOR_WEIGHT = 6.0, 5.0

_networks = threading.local()


def find_faces(frame: Frame, settings: FaceSettings | None = None) -> list[Face]:
    """The faces in one picture, largest first. Each thread has its own networks."""
    if not hasattr(_networks, "search"):
        _networks.search = Search()
    size = frame.width, frame.height
    camera = Camera.for_picture(*size, settings.focal_length_px if settings else None)
    looks = new_looks(frame, _networks.search.everywhere(frame), [])
    faces = []
    for number, look in enumerate(sorted(looks, key=lambda look: -look.outer_eye_px)):
        anchors_mm, pose = lifted(Balance().anchors(look, frame.time_s), camera)
        covered = (visibility.cover_margins(look) > 0).tolist()
        reasons = visibility.reasons_for(look, pose.view_deg(), covered, size)
        faces.append(measure(look, Geometry(anchors_mm, camera), pose, reasons, number, number))
    return faces


def new_looks(frame: Frame, detections: Iterable[Detection], known: Iterable[Window]) -> list[Look]:
    """A look at each detection that the mesh confirms and that isn't `known`, left to right."""
    taken, looks = list(known), []
    for detection in detections:
        if any(covers(detection.window, window) for window in taken):
            continue
        look = look_at(own_mesh(), frame, detection.window, settled=False)
        if not look or look.sighting.logit + _DETECTOR_WEIGHT * detection.logit < _LEAST_EVIDENCE:
            continue
        if not any(covers(look.sighting.next_window, window) for window in taken):
            taken.append(look.sighting.next_window)
            looks.append(look)
        if len(taken) > MOST_FACES:
            raise MienError(
                f"More than {MOST_FACES} faces are in view at {frame.time_s:.2f} s, "
                "which is Mien's limit. Crop the picture to those that matter."
            )
    return sorted(looks, key=lambda look: look.box[0])
