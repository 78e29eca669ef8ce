"""The part of a picture that the body network is shown of a close-up."""

from mien.people.skeletons.neighbours import Head, Neighbours
from mien.shots.framing import Tile

TILE = Tile(0, (0, 0, 640, 360))
OWN = Head(200, 100, 1000, body=1)


def areas(*others, own=OWN, tile=TILE, ago_s=0):
    neighbours = Neighbours()
    for other in others:
        neighbours.note(other, tile, 0)
    neighbours.note(own, TILE, ago_s)
    return neighbours.areas(own, TILE)


def test_the_area_ends_halfway_to_each_neighbour():
    assert areas(Head(500, 120, 900), Head(210, 300, 900)) == [TILE.box, (0, 0, 350, 200)]
    assert areas(OWN, own=Head(500, 120, 900)) == [TILE.box, (350, 0, 290, 360)]


def test_nobody_is_their_own_neighbour():
    assert areas(Head(230, 120, 1000)) == [TILE.box]
    assert areas(OWN._replace(x=500)) == [TILE.box]


def test_a_head_that_is_small_long_gone_or_in_another_tile_is_no_neighbour():
    assert areas(Head(500, 120, 400)) == [TILE.box]
    assert areas(Head(500, 120, 900), ago_s=6) == [TILE.box]
    assert areas(Head(700, 120, 900), tile=Tile(1, (640, 0, 640, 360))) == [TILE.box]


def test_someone_in_full_view_is_shown_whole():
    assert areas(Head(300, 100, 400), own=Head(200, 100, 400)) == [TILE.box]
