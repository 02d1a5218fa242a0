"""Takes the production engine through a protocol's steps, and keeps its answers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby

import pyarrow as pa
import pyarrow.compute as pc

from antrail.evaluation.plan import DEFAULT, Contender, shape
from antrail.evaluation.protocols import Question, Rating, Step, Trial
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.common.settings_base import walk
from antrail.eventlog.formats.batch import Kind
from antrail.state.core.query import Query
from antrail.state.engine import Engine, Outcome

Progress = Callable[[int], None]

# The list models that have a way to predict ratings. `popular` stands for the mean rating.
PREDICTORS = {"blend": "default", "acf": "acf", "popular": "mean"}


@dataclass
class Answers:
    """What was asked, and what each contender said, in the same order."""

    questions: list[Question] = field(default_factory=list)
    times: list[int | None] = field(default_factory=list)
    ratings: list[Rating] = field(default_factory=list)
    lists: dict[Contender, list[list[str]]] = field(default_factory=lambda: defaultdict(list))
    # For the questions that have an `other`, that user's list.
    others: dict[Contender, list[list[str]]] = field(default_factory=lambda: defaultdict(list))
    predictions: dict[Contender, list[float]] = field(default_factory=lambda: defaultdict(list))


def run(
    trials: Iterable[Trial],
    contenders: Sequence[Contender],
    n: int,
    progress: Progress | None = None,
) -> Answers:
    answers = Answers()
    predicting = any(contender.model in PREDICTORS for contender in contenders)
    for trial in map(_with_predictable_ratings if predicting else _without_ratings, trials):
        for step in trial:
            answers.questions += step.questions
            answers.times += [step.at] * len(step.questions)
            answers.ratings += step.ratings
        for team in _teams(contenders, retune=len(trial) == 1):
            student = _Student(team, n, answers)
            for step in trial:
                student.take(step)
                if progress:
                    progress(sum(map(len, answers.lists.values())))
    return answers


def _with_predictable_ratings(trial: Trial) -> Trial:
    """Drop the ratings that are asked for before any has been learned."""
    for index, step in enumerate(trial):
        if pc.any(pc.equal(step.training["kind"], Kind.RATING.value)).as_py():
            return [early._replace(ratings=[]) for early in trial[:index]] + trial[index:]
    return _without_ratings(trial)


def _without_ratings(trial: Trial) -> Trial:
    """A step that then asks nothing joins the next, since each step has a fixed cost."""
    steps, waiting = [], []
    for step in trial:
        waiting.append(step.training)
        if step.questions:
            training = pa.concat_tables(waiting).combine_chunks()
            steps.append(Step(training, step.at, step.questions, []))
            waiting = []
    return steps


def _teams(contenders: Sequence[Contender], retune: bool) -> list[list[Contender]]:
    """Group those that share an engine. Retuning pays only if learning ends before asking."""
    teams = defaultdict(list)
    for contender in contenders:
        teams[shape(contender.settings) if retune else contender.settings].append(contender)
    return list(teams.values())


class _Student:
    """One engine, answering for all the contenders of a team."""

    def __init__(self, team: list[Contender], n: int, answers: Answers) -> None:
        self._engine = Engine(team[0].settings)
        self._team = team
        self._n = n
        self._answers = answers
        self._rating_sum = 0.0
        self._rating_count = 0

    def take(self, step: Step) -> None:
        self._learn(step)
        count = len(step.questions)
        others = [
            Question(one.other, frozenset()) for one in step.questions if one.other is not None
        ]
        for settings, contenders in groupby(self._team, lambda contender: contender.settings):
            if settings != self._engine.settings:
                self._engine.retune({setting.name: setting.value for setting in walk(settings)})
            for contender in contenders:
                lists = self._lists(contender.model, step.questions + others)
                self._answers.lists[contender] += lists[:count]
                self._answers.others[contender] += lists[count:]
                if step.ratings and contender.model in PREDICTORS:
                    self._answers.predictions[contender] += self._predict(contender, step.ratings)

    def _lists(self, model: str, questions: list[Question]) -> list[list[str]]:
        """The questions of one step are all of one kind."""
        if not questions:
            return []
        engine, query = self._engine, Query(self._n, None if model == DEFAULT else model)
        if questions[0].page:
            found = [engine.rank(one.user, one.page, model)[: self._n] for one in questions]
        elif questions[0].item is None:
            found = engine.recommend_many([question.user for question in questions], query)
        else:
            items = [question.item or "" for question in questions]
            distinct = list(dict.fromkeys(items))
            by_item = dict(zip(distinct, engine.similar_many(distinct, query), strict=True))
            found = [by_item[item] for item in items]
        return [[item for item, _ in one] for one in found]

    def _learn(self, step: Step) -> None:
        applied = self._engine.apply(step.training) <= Outcome.LATE
        rated = applied & (step.training["kind"].to_numpy() == Kind.RATING)
        self._rating_sum += step.training["value"].to_numpy()[rated].sum()
        self._rating_count += rated.sum()

    def _predict(self, contender: Contender, ratings: list[Rating]) -> list[float]:
        users, items, _ = zip(*ratings, strict=True)
        if contender.model != "popular":
            # The engine refuses once all its ratings have been erased or have expired.
            with suppress(AntrailError):
                return self._engine.predict_many(users, items, contender.model)
        return [self._rating_sum / max(self._rating_count, 1)] * len(ratings)
