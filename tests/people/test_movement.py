"""Speed, motion energy and zones on generated scenes."""

import numpy as np
import pytest

from synthetic.made_people import BLUE, Figure, along, coded

SPEED = 0.3
STOP_S, STOP_X = 3.0, 0.6


def walk_in(picture, time_s, **pose):
    Figure().draw(picture, along(time_s, (0, STOP_X - SPEED * STOP_S), (STOP_S, STOP_X)), **pose)


def walk_across(picture, time_s):
    Figure().draw(picture, SPEED * time_s - 0.3)


def between(table, start_s, end_s):
    rows = table.to_pandas()
    return rows[rows.time_s.between(start_s, end_s)]


@pytest.fixture(scope="module")
def crossings(tmp_path_factory):
    """One walk, filmed at several sizes and frame rates."""
    return [
        coded(tmp_path_factory.mktemp("walk"), walk_across, 6.5, height=height, fps=fps)
        for height, fps in [(240, 25), (120, 25), (480, 10), (240, 60), (240, 7)]
    ]


def test_speed_is_right_in_every_frame_at_any_size_and_rate(crossings):
    for result in crossings:
        rows = between(result.people, 2, 4.5)
        assert set(rows.person) == {"1"}
        # Where the network takes the drawing for a person, its joints are rougher than a blob.
        np.testing.assert_allclose(rows.speed, SPEED, rtol=0.15 if result.keypoints else 0.05)
        for part in ("head", "torso", "legs"):
            assert rows[f"{part}_speed"].median() == pytest.approx(SPEED, rel=0.05)


def test_motion_energy_is_comparable_across_sizes_and_rates(crossings):
    energies = [between(result.people, 2, 4.5).motion_energy.mean() for result in crossings]
    # Each of the figure's upright edges sweeps its length times the distance covered in 0.1 s.
    swept = 2.6 * Figure.height * SPEED * 0.1 / (4 / 3)
    assert energies[0] == pytest.approx(swept, rel=0.2)
    assert energies[2:4] == pytest.approx([energies[0]] * 2, rel=0.05)
    np.testing.assert_allclose(energies, np.mean(energies), rtol=0.25)


def flicker(picture, time_s):
    picture *= 1 + 0.06 * np.sin(time_s * 47) * (time_s > 4)


def dim(picture, time_s):
    picture *= 0.6 if time_s > 5 else 1


def lamp(picture, time_s):
    picture *= 1 + np.linspace(0.3, 0, picture.shape[1])[:, None] * (time_s > 5)


@pytest.mark.parametrize(
    ("light", "filming"),
    [
        (None, {"noise": 6.0}),
        (None, {"noise": 4.0, "options": {"crf": "34", "g": "12", "preset": "veryfast"}}),
        (flicker, {}),
        (dim, {}),
        (lamp, {}),
    ],
    ids=["noise", "key frames", "flicker", "dimming", "a lamp on one side"],
)
def test_stillness_has_exactly_no_movement(tmp_path, light, filming):
    def draw(picture, time_s):
        walk_in(picture, time_s)
        if light:
            light(picture, time_s)

    everywhere = {"zones": {"all": [[0, 0], [320, 0], [320, 240], [0, 240]]}}
    result = coded(tmp_path, draw, 7, settings=everywhere, **filming)
    still = between(result.people, STOP_S + 0.3, 7)
    assert len(still) == 92
    # Under heavy compression a still room repeats itself exactly, as a frozen stream does.
    assert set(still.reason.dropna()) <= ({"frozen"} if "options" in filming else set())
    still = still[still.reason.isna()]
    assert len(still) > 25
    assert (still[["speed", "motion_energy", "head_speed", "legs_motion_energy"]] == 0).all(
        axis=None
    )
    assert between(result.zones, STOP_S + 0.3, 7).motion_energy.max() == 0
    # There the network may also take the drawing for a person, and then lose it for some frames.
    walking = between(result.people, 1.5, STOP_S)
    assert set(walking.reason.dropna()) <= ({"hidden"} if "options" in filming else set())
    assert walking.motion_energy.count() > 25
    assert (walking.motion_energy[walking.reason.isna()] > 0).all()


def test_a_waving_arm_moves_neither_head_nor_legs(tmp_path):
    def draw(picture, time_s):
        walk_in(picture, time_s, wave=abs(np.sin(5 * time_s)) * (time_s > 4))

    rows = between(coded(tmp_path, draw, 6).people, 4.2, 6)
    assert (rows.motion_energy > 0).mean() > 0.7
    assert (rows.head_motion_energy == 0).all()
    # The hand hangs beside the hip, where a skeleton's arm and leg are about as near.
    assert rows.legs_motion_energy.sum() < 0.15 * rows.motion_energy.sum()


@pytest.mark.parametrize("foot", [0.8, 0.9], ids=["behind", "in front"])
def test_a_passer_by_lends_no_movement_to_someone_still(tmp_path, foot):
    def draw(picture, time_s):
        passing = Figure(BLUE, (90, 60, 20)), along(time_s, (3, 1.5), (9, -0.2)), foot
        if foot < 0.85:
            passing[0].draw(picture, *passing[1:])
        walk_in(picture, time_s)
        if foot > 0.85:
            passing[0].draw(picture, *passing[1:])

    result = coded(tmp_path, draw, 9)
    rows = between(result.people, STOP_S + 0.3, 9)
    still = rows[rows.person == "1"]
    assert set(rows.person) == {"1", "2"}
    assert len(still) == 142
    assert (still.motion_energy.dropna() == 0).all()
    together = between(result.people, 6.05, 6.3)
    assert together[["speed", "motion_energy"]].isna().all(axis=None)
    assert set(together.reason) <= {"overlapping", "hidden"}
    assert still.motion_energy.isna().sum() < 40
    missed = result.unobservable.to_pandas().query("person == '1' and reason == 'overlapping'")
    assert ((missed.start_s < 6.15) & (missed.end_s > 6.15)).any()


def test_zone_times_are_right_within_a_frame(tmp_path):
    zones = {
        "desk": [[100, 0], [170, 0], [170, 240], [100, 240]],
        "ceiling": [[0, 0], [320, 0], [160, 40]],
    }
    result = coded(tmp_path, walk_across, 6.5, settings={"zones": zones})
    (stay,) = result.coding.events_of("1", "in_zone:desk")
    entered_s, left_s = ((x_px / 240 + 0.3) / SPEED for x_px in (100, 170))
    assert stay.onset_s == pytest.approx(entered_s, abs=0.04)
    assert stay.offset_s == pytest.approx(left_s, abs=0.04)
    spent_s = result.summary.to_pandas().set_index("action").total_duration_s
    assert spent_s["in_zone:desk"] == pytest.approx(left_s - entered_s, abs=0.04)
    assert spent_s["in_zone:ceiling"] == 0

    energy = result.zones.to_pandas().pivot(index="time_s", columns="zone", values="motion_energy")
    assert (energy.ceiling.iloc[1:] == 0).all()
    assert (energy.desk.loc[0.01:2] == 0).all()
    inside = between(result.people, 2.85, 3)
    np.testing.assert_allclose(energy.desk.loc[2.85:3], inside.motion_energy, rtol=0.1)


def test_an_excluded_area_has_no_people_and_no_movement(tmp_path):
    def draw(picture, time_s):
        walk_across(picture, time_s)
        Figure(BLUE, height=0.2).draw(picture, 1.5 - SPEED * time_s, 0.25)

    screen = [[0, 0], [320, 0], [320, 70], [0, 70]]
    settings = {"excluded": {"screen": screen}, "zones": {"top": screen}}
    result = coded(tmp_path, draw, 6.5, settings=settings | {"regions": True})
    assert result.coding.persons == ["1"]
    assert result.regions.to_pandas().y_px.min() > 70
    assert result.zones.to_pandas().motion_energy.max() == 0
