"""Foreground and its regions, from a mixture of Gaussians in space and colour."""

from mien.scene.model import GLIMPSES, SceneModel
from mien.scene.view import SceneView

__all__ = ["GLIMPSES", "SceneModel", "SceneView"]
