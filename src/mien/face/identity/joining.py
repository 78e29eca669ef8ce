"""Who is who in a recording whose parts were tracked apart."""

from collections.abc import Callable

from mien.face.identity.gallery import Identity, IdentityGallery

_JUST_BEFORE_S = 1e-5


def add_part(
    whole: IdentityGallery,
    part: IdentityGallery,
    span_s: tuple[float, float],
    track_number: Callable[[int], int],
    shot_number: Callable[[int], int],
) -> None:
    """Add those who were seen in `part` from one time up to another. Parts come in order.

    The functions give the recording's numbers for the part's. A track that has the number of an
    earlier one continues it. Anyone else is recognised as they would be on their return.
    """
    (from_s, until_s), arrivals = span_s, []
    known = {track: person for person in whole.everyone.values() for *_, track in person.stays}
    for person in part.everyone.values():
        person.stays = [
            (max(start_s, from_s), min(end_s, until_s - _JUST_BEFORE_S), track_number(track))
            for start_s, end_s, track in person.stays
            if end_s >= from_s and start_s < until_s
        ]
        if person.stays:
            person.shot = shot_number(person.shot)
            arrivals.append(person)
    # Those who were in view at the seam come first, so that nobody else is taken for them.
    for person in sorted(arrivals, key=lambda one: (one.number not in known, one.stays)):
        _arrive(whole, person, known.get(person.number))


def _arrive(whole: IdentityGallery, person: Identity, continued: Identity | None) -> None:
    appearances, liveness = person.gallery.appearances, person.liveness
    if continued:
        person = whole.merge(continued, person)
    else:
        whole.enter(person)
    if len(appearances):
        person = whole.recognise(person, appearances.T)
    if person.liveness is not liveness:
        person.liveness.take(liveness)
    whole.leave(person)
