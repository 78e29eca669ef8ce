"""Foreground and its regions, from a mixture of Gaussians in space and colour."""

from mien.scene.model import SceneModel
from mien.scene.stages import Stages
from mien.scene.view import SceneView

__all__ = ["SceneModel", "SceneView", "Stages"]
