"""The choices that the blend's starting weights are fitted to. None is from a log's last fifth."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from antrail.evaluation.log import Log
from antrail.evaluation.pages import shown_pages
from antrail.evaluation.protocols import Trial, cut, next_event, random_holdout
from antrail.settings import build_settings
from antrail.state.core.query import Query
from antrail.state.engine import Engine
from antrail.state.models.blend.co_occurrence import RELATIONS
from antrail.state.models.blend.explanation import measure
from antrail.state.scoring.request import VISITOR

COLUMNS = 192
MOST_EXAMPLES = 2500
_NO_ITEMS, _NO_SUMS = np.zeros(0, np.uint32), np.zeros((0, 0, RELATIONS))


class Examples(NamedTuple):
    """For each choice: its candidates' signals, which columns hold one, the user's contexts, and
    each candidate's share of what was liked."""

    values: np.ndarray
    is_candidate: np.ndarray
    contexts: np.ndarray
    liked: np.ndarray


def next_likes(events: pa.Table, questions: int = 7000, repeats: bool = False) -> Examples:
    log = Log(_early(events), repeats=repeats)
    return _examples(next_event(log, 0.8, questions), {"lists.repeats": repeats})


def held_out_likes(events: pa.Table) -> Examples:
    return _examples(random_holdout(Log(_early(events)), 0.1, 0, 2 * MOST_EXAMPLES), {})


def pages(events: pa.Table) -> Examples:
    return _examples(shown_pages(Log(_early(events)), 0.8, MOST_EXAMPLES), {})


def _early(events: pa.Table) -> pa.Table:
    return events[: cut(Log(events), 0.8)]


def _examples(trial: Trial, settings: dict[str, object]) -> Examples:
    found = list(_choices(trial, Engine(build_settings(settings | {"lists.novelty": 0}))))
    kept = np.unique(np.linspace(0, len(found) - 1, MOST_EXAMPLES).astype(int))
    return Examples(*map(np.array, zip(*(found[place] for place in kept), strict=True)))


def _choices(trial: Trial, engine: Engine) -> Iterator[Sequence[np.ndarray]]:
    store = engine._store
    for step in trial:
        engine.apply(step.training)
        for question in step.questions:
            with engine._scratch.request(Query(among=question.page or None)) as request:
                user, scratch = store.users.row_or(question.user, VISITOR), request.scratch.blend
                best = np.argsort(
                    -scratch.choice.utilities[: measure(request, user, _NO_ITEMS, _NO_SUMS)]
                )[:COLUMNS]
                wanted = store.items.known_rows(question.wanted)
                liked = np.isin(scratch.candidates.items[best], wanted)
                if liked.any():
                    values, spare = scratch.choice.values[:, best], (0, COLUMNS - len(best))
                    yield (
                        np.pad(values - values.mean(axis=1, keepdims=True), ((0, 0), spare)),
                        np.arange(COLUMNS) < len(best),
                        scratch.choice.contexts.astype(np.float32),
                        np.pad(liked / liked.sum(), spare).astype(np.float32),
                    )
