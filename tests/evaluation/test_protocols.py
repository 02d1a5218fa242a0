import numpy as np
import pytest

from antrail.evaluation import protocols
from antrail.evaluation.log import Log
from antrail.eventlog.common.settings_base import override
from antrail.eventlog.formats.batch import Kind, with_column
from antrail.state.core.settings import ModelSettings
from antrail.state.engine import Engine
from tests.evaluation.logs import MINUTE, mixed_rows, table


def pairs(events):
    return set(zip(events["user"].to_pylist(), events["item"].to_pylist(), strict=True))


def wanted(step):
    return {(question.user, item) for question in step.questions for item in question.wanted}


@pytest.mark.parametrize("scale", [None, (1.0, 5.0), (0.0, 4.0)])
def test_targets_are_what_the_engine_takes_for_new_likes(scale):
    rows = [(0, "u0", "negative", -2.0), (0, "u1", "absurd", 1e9), *mixed_rows(300, seed=2)]
    log = Log(table(rows), scale)
    engine = Engine(override(ModelSettings(), {"rating.scale": scale}))
    judged, expected = set(), []
    for row, (_, user, item, last) in enumerate(rows):
        before = engine.events
        engine.apply(log.events[row : row + 1])
        judges = last is not Kind.IMPRESSION and engine.events > before
        expected.append(judges and engine.likes(user, item) and (user, item) not in judged)
        if judges:
            judged.add((user, item))
    assert log.targets.tolist() == expected


def test_repeats_are_asked_about_only_if_lists_allow_them():
    events = table([(0, "u", "a"), (1, "u", "a")])
    assert Log(events).targets.tolist() == [True, False]
    assert Log(events, repeats=True).targets.tolist() == [True, True]


def test_first_likes_keep_low_ratings_and_drop_the_rest():
    rows = [(0, "u", "a", Kind.IMPRESSION), (1, "u", "b", 5.0), (2, "u", "a", 0.5), (3, "u", "b")]
    assert Log(table(rows)).first_likes() == table([(1, "u", "b"), (2, "u", "a")])


def test_first_likes_keep_the_catalogue_in_place():
    def titled(rows):
        titles = [row[2].upper() if row[1] is None else None for row in rows]
        return with_column(table(rows), "title", titles)

    rows = [(None, None, "a", Kind.ITEM), (1, "u", "a"), (2, None, "b", Kind.ITEM), (3, "u", "b")]
    assert Log(titled([*rows, (4, "u", "a")])).first_likes() == titled(rows)


def test_bestsellers_are_the_hundredth_of_liked_items_with_the_most_likers():
    rows = [(0, "u", f"i{item}") for item in range(101)]
    rows += [(0, None, f"unsold{item}", Kind.ITEM) for item in range(200)]
    rows += [(1, "u", "i5")] * 9 + [(1, user, "i6", Kind.IMPRESSION) for user in "vwx"]
    rows += [(2, "v", "i7"), (2, "v", "i8")]
    log = Log(table([*rows, (3, "v", "i9"), (3, "w", "i9"), (3, "w", "i8")]))
    assert log.bestsellers(len(rows)) == {"i7", "i8"}
    assert log.bestsellers() == {"i8", "i9"}


def test_next_spaces_its_questions_evenly_over_the_end():
    log = Log(table([(row, f"u{row}", "i") for row in range(100)]))
    trial = protocols.next_event(log, 0.2, 4)
    assert [step.questions[0].user for step in trial] == ["u80", "u85", "u90", "u95"]
    assert [len(step.training) for step in trial] == [80, 5, 5, 5]
    assert [step.at for step in trial] == [minute * MINUTE for minute in (80, 85, 90, 95)]


@pytest.mark.parametrize("time", [None, 7])
def test_a_log_without_differing_times_goes_in_file_order(time):
    log = Log(table([(time, f"u{row}", "i") for row in range(10)]))
    assert [len(step.training) for step in protocols.next_event(log, 0.2, 10)] == [8, 1]


def test_catalogue_rows_are_always_learned_and_do_not_move_the_cut():
    catalogue = [(None, None, f"i{item}", Kind.ITEM) for item in range(50)]
    log = Log(table(catalogue + [(row, f"u{row}", "i1") for row in range(10)]))
    assert protocols.cut(log, 0.8) == 58
    for [step] in protocols.random_folds(log, 2, 0, 100):
        assert np.sum(step.training["kind"].to_numpy() == Kind.ITEM) == 50


def test_folds_test_every_new_like_once_and_never_learn_it():
    log = Log(table(mixed_rows(300, seed=3)))
    steps = [step for [step] in protocols.random_folds(log, 4, 0, 100)]
    tested = [pair for step in steps for pair in wanted(step)]
    assert sorted(tested) == sorted(pairs(log.events.filter(log.targets)))
    assert all(wanted(step).isdisjoint(pairs(step.training)) for step in steps)


def test_the_seed_decides_a_holdout():
    log = Log(table([(row, f"u{row}", "i") for row in range(100)]))
    first, again, other = (protocols.random_holdout(log, 0.1, seed, 100)[0] for seed in (0, 0, 1))
    assert len(first.questions) == 10
    assert wanted(first) == wanted(again) != wanted(other)


def test_a_catalogue_leaves_a_random_split_as_it_was():
    rows = mixed_rows(300, seed=4)
    catalogue = [(None, None, f"i{item}", Kind.ITEM) for item in range(50)]
    [bare], [listed] = (
        protocols.random_holdout(Log(table(each)), 0.3, 0, 100) for each in (rows, catalogue + rows)
    )
    assert bare.questions == listed.questions != []


def test_lists_are_compared_with_those_of_other_users_who_were_asked_before():
    log = Log(table([(row, f"u{row // 2}", f"i{row}") for row in range(2000)]))
    trial = protocols.with_comparisons(protocols.next_event(log, 0.5, 1000), seed=0)
    pairs = [(one.user, one.other) for step in trial for one in step.questions if one.other]
    assert len(pairs) == protocols.MOST_COMPARISONS - 1
    assert all(500 <= int(other[1:]) < int(user[1:]) for user, other in pairs)


def test_latest_likes_leave_each_user_a_history():
    rows = [(0, "u", "a"), (1, "v", "a"), (2, "u", "b"), (3, "u", "b"), (4, "u", "c")]
    step = protocols.latest_likes(Log(table(rows)), 4, 100)
    assert wanted(step) == {("u", "b")}
    assert step.training == table(rows[:2])
