"""`SceneModel` as an engineer calls it."""

from pathlib import Path

import cv2
import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.errors import MienError
from mien.scene import SceneModel, Stages
from mien.scene.foreground.morphology import blur, grow
from mien.scene.picture import Grid, Picture
from mien.video import Frame
from synthetic.made_scenes import Camera, bag, film, found, person, room, walk

compiled_blur = numba.njit(blur)


def eventful_images():
    """A walk, with a nudge, a switch of light and a cut."""
    for n, layer in enumerate(walk(20, 140, 90)):
        how = {"shift": (5, 1) if n > 25 else (0, 0), "gain": 0.7 if n > 45 else 1}
        yield film(room(n // 70), layer, seed=n, **how)


@pytest.mark.parametrize("stop", [0, 1, 27, 47, 72])
@pytest.mark.parametrize("stages", [Stages(), Stages(reference=False)])
def test_save_load_and_continue_equals_an_unbroken_run(tmp_path, stop, stages):
    images = list(eventful_images())
    unbroken = SceneModel(10, stages)
    unbroken.look_ahead(Frame.from_bgr(images[n], n, n / 10) for n in range(0, 90, 4))
    for image in images[:stop]:
        unbroken.apply(image)
    unbroken.save(tmp_path / "room.model")
    resumed = SceneModel.load(str(tmp_path / "room.model"))
    for image in images[stop:]:
        assert (resumed.apply(image) == unbroken.apply(image)).all()
        assert (resumed.view.components == unbroken.view.components).all()
        assert (resumed.view.support == unbroken.view.support).all()
    assert (resumed.background() == unbroken.background()).all()


def test_a_file_that_is_no_saved_model_is_named(tmp_path):
    path = tmp_path / "room.npz"
    with pytest.raises(MienError, match=r"Can't read .*room\.npz"):
        SceneModel.load(path)
    model = SceneModel()
    model.apply(room())
    model.save(path)
    whole = path.read_bytes()
    with np.load(path) as saved:
        np.savez(tmp_path / "newer.npz", **{**saved, "mien_scene_format": 3})
    with pytest.raises(MienError, match="newer Mien"):
        SceneModel.load(tmp_path / "newer.npz")
    np.savez(tmp_path / "other.npz", numbers=[1, 2])
    for content in b"", b"text", whole[:5000], (tmp_path / "other.npz").read_bytes():
        path.write_bytes(content)
        with pytest.raises(MienError, match="not a saved scene model"):
            SceneModel.load(path)


def test_a_frozen_model_learns_nothing_until_it_thaws():
    camera = Camera(SceneModel(fps=2))
    camera.show(frames=10)
    camera.model.frozen = True
    before = camera.model.background()
    assert found(camera.show(bag(40), gain=1.04, frames=200), bag(40)) > 0.9
    assert (camera.model.background() == before).all()
    camera.model.frozen = False
    assert not camera.show(bag(40), frames=130).any()


def test_given_times_count_and_not_frames():
    model = SceneModel(fps=25)
    model.apply(film(room()), 1.7e9)
    masks = [model.apply(film(room(), bag(40)), 1.7e9 + second) for second in range(1, 70)]
    assert masks[50].any()
    assert not masks[-1].any()


def test_the_background_components_and_support_can_be_read():
    camera = Camera(SceneModel())
    camera.show(frames=5)
    mask = camera.play(walk(-10, 80, 45))
    model, view = camera.model, camera.model.view
    assert np.abs(model.background() - room().astype(int)).mean() < 2
    assert (model.mask() == mask).all()
    assert view.picture.shape == view.background.shape == (3, *mask.shape)
    assigned = view.support >= 0
    assert assigned.mean() > 0.97
    assert (view.components["foreground"][view.support] == (mask > 0))[assigned].all()
    count = view.components["count"][view.foreground_rows].sum()
    assert count == pytest.approx(np.count_nonzero(mask), rel=0.2)


def test_frames_and_masks_stay_the_callers_own():
    plain, thrifty = SceneModel(), SceneModel()
    buffer = np.empty((120, 160, 4), np.uint8)
    for image in eventful_images():
        image.flags.writeable = False
        buffer[..., :3] = image
        mask = thrifty.apply(buffer[..., :3])
        assert (mask == plain.apply(image)).all()
        mask[:] = 255


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (None, "NumPy array, not NoneType"),
        (room().astype(np.float32), "uint8, not float32"),
        (np.zeros((120, 160, 4), np.uint8), r"shape \(120, 160, 4\)"),
        (np.zeros(160, np.uint8), r"shape \(160,\)"),
        (np.zeros((100, 160), np.uint8), "160×100, but .* 160×120"),
    ],
)
def test_a_wrong_frame_is_refused_and_changes_nothing(frame, message):
    model = SceneModel()
    model.apply(room())
    with pytest.raises(MienError, match=message):
        model.apply(frame)
    assert found(model.apply(film(room(), person(80))), person(80)) > 0.9


def test_wrong_sizes_rates_and_times_are_refused():
    for shape in (0, 0, 3), (15, 200):
        with pytest.raises(MienError, match="too small"):
            SceneModel().apply(np.zeros(shape, np.uint8))
    for fps in 0, -1, float("nan"), "25":
        with pytest.raises(MienError, match="fps"):
            SceneModel(fps)
    model = SceneModel()
    with pytest.raises(MienError, match="give it a frame first"):
        model.background()
    model.apply(room(), 5)
    for time_s in 4.9, float("inf"), "6":
        with pytest.raises(MienError, match="time_s"):
            model.apply(room(), time_s)


@given(
    st.integers(16, 70), st.integers(16, 70), st.lists(st.floats(0, 100), min_size=4, max_size=4)
)
def test_any_size_timing_and_boxes_give_a_mask(height, width, steps_s):
    generator, model = np.random.default_rng(height), SceneModel()
    for time_s in np.cumsum(steps_s):
        image = np.full((height, width, 3), 99, np.uint8)
        image[: generator.integers(height)] = generator.integers(0, 255, 3)
        boxes = [(*generator.uniform(-30, 80, 2), *generator.uniform(0, 60, 2)) for _ in range(3)]
        view = model.update(Frame.from_bgr(image, 0, time_s), keep=boxes)
        assert model.mask().shape == (height, width)
        assert np.isfinite(view.components["precision"]).all()


@pytest.mark.parametrize("shape", [(576, 720), (721, 1283), (1080, 1920)])
def test_the_working_picture_is_the_mean_of_whole_blocks(shape):
    frame = Frame.from_bgr(np.random.default_rng(0).integers(0, 255, (*shape, 3), np.uint8))
    grid = Grid(*shape)
    luma, scale = grid.read_frame(frame).luma, grid.scale
    height, width = luma.shape
    blocks = frame.y[: height * scale, : width * scale].reshape(height, scale, width, scale)
    assert np.abs(luma - blocks.mean(axis=(1, 3))).max() <= 0.51


@given(st.integers(1, 70), st.integers(1, 70))
def test_the_small_filters_match_their_definitions(height, width):
    plane = np.random.default_rng(width).integers(0, 256, (height, width), np.uint8)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(plane, 1, "edge"), (3, 3))
    blurred = (windows * np.outer([1, 2, 1], [1, 2, 1])).sum(axis=(2, 3)) / 16
    assert np.abs(compiled_blur(plane) - blurred).max() <= 0.5
    assert (grow((plane > 240) * np.uint8(255)) == 255 * (windows > 240).any(axis=(2, 3))).all()


def test_a_model_saved_in_format_1_opens():
    model = SceneModel.load(Path(__file__).with_name("format_1.npz"))
    image = cv2.resize(film(room(), person(80)), (48, 36), interpolation=cv2.INTER_AREA)
    mask = model.apply(image)
    assert model.view.components.dtype.isalignedstruct
    assert mask[15:28, 23:25].all()
    assert not mask[:, :16].any()


def test_saved_keys_are_those_of_the_released_format_and_the_additions_to_it(tmp_path):
    released = Path(__file__).with_name("format_1.npz")
    SceneModel.load(released).save(tmp_path / "again.npz")
    with np.load(released) as old, np.load(tmp_path / "again.npz") as new:
        assert set(new) - set(old) == {"state.shot.recoloured_s", "state.shot.shifted_s"}
        unused = {f"state.shot.{key}" for key in ("typical_noise", "restless", "next_seat_s")}
        assert set(old) - set(new) == unused
        assert (old["mien_scene_format"], new["mien_scene_format"]) == (1, 2)
        for key in set(old) & set(new) - {"mien_scene_format"}:
            assert old[key].dtype.names == new[key].dtype.names
            assert (old[key] == new[key]).all(), key


def test_a_bgr_picture_is_read_as_opencv_converts_it():
    image = np.random.default_rng(0).integers(0, 256, (34, 50, 3), np.uint8)
    image[:2], image[2:4] = 255, 0
    frame = Frame.from_bgr(image)
    own, theirs = Picture.from_bgr(image), Picture.from_planes(frame.y, frame.u, frame.v)
    assert own.luma.astype(int) == pytest.approx(theirs.luma, abs=1)
    assert own.cells.astype(int) == pytest.approx(theirs.cells, abs=1)
    assert own.cells[:, :2, 0].T.tolist() == [[235, 128, 128], [16, 128, 128]]
