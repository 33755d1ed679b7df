import numpy as np
import pytest

from cedtool.features.following import follow_by_position


def followed(paths, ids=None):
    """`paths` is frames x people, NaN where unseen. Gives the sets of ids that each person got."""
    frames, people = np.nonzero(~np.isnan(paths))
    shuffled = np.random.default_rng(0).permutation(len(frames))
    frames, people = frames[shuffled], people[shuffled]
    given = None if ids is None else ids[frames, people]
    found = follow_by_position(frames, paths[frames, people, None], np.ones(len(frames)), given)
    return [set(found[people == person].tolist()) for person in range(paths.shape[1])]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("has_ids", [False, True])
def test_seated_people_survive_dropouts_and_any_ids(seed, has_ids):
    random = np.random.default_rng(seed)
    paths = 3.0 * np.arange(4) + random.normal(0, 0.1, (600, 4))
    paths[1:][np.repeat(random.random((60, 4)) < 0.3, 10, axis=0)[1:]] = np.nan
    ids = np.repeat([range(4), *(random.permutation(4) for _ in range(29))], 20, axis=0)
    assert followed(paths, ids if has_ids else None) == [{0}, {1}, {2}, {3}]


def test_people_who_trade_places_in_view_keep_their_ids():
    way = np.append(np.linspace(0, 6, 60), np.full(20, 6))
    paths = np.column_stack([way, 6 - way])
    paths[65:70] = np.nan
    assert followed(paths, np.tile([7, 3], (80, 1))) == [{7}, {3}]


def test_a_newcomer_who_takes_a_free_id_is_someone_else():
    paths = np.tile([0.0, 4.0], (30, 1))
    paths[10:20, 0] = paths[:10, 1] = np.nan
    ids = np.repeat([[0, 9], [9, 0], [1, 0]], 10, axis=0)
    assert followed(paths, ids) == [{0}, {1}]


def test_a_false_detection_does_not_unseat_anyone():
    paths = np.tile([0.0, 4.0, np.nan], (60, 1))
    paths[20:30, 0] = paths[25:30, 1] = np.nan
    paths[21, 2] = 9
    assert followed(paths, np.tile([0, 1, 0], (60, 1)))[:2] == [{0}, {1}]
