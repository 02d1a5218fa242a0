"""Runs a plan on a log."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from antrail.evaluation import protocols
from antrail.evaluation.log import Log
from antrail.evaluation.metrics import ListScores, rmse
from antrail.evaluation.plan import Contender, Plan, contenders
from antrail.evaluation.protocols import Trial
from antrail.evaluation.results import Counts, ListResult, RatingResult, Results
from antrail.evaluation.runner import PREDICTORS, Answers, Progress, run
from antrail.eventlog.common.errors import AntrailError
from antrail.state.core.settings import ModelSettings, model_settings


class Experiment:
    """`events` is a table of EVENT_SCHEMA in time order, and `plan` comes from `make_plan`."""

    def __init__(
        self,
        events: pa.Table,
        settings: ModelSettings,
        plan: Plan,
        progress: Progress | None = None,
    ) -> None:
        self.settings = model_settings(settings)
        self.plan = plan
        self.log = Log(events, settings.rating.scale, settings.lists.repeats)
        if plan.first_likes:
            self.log = Log(self.log.first_likes())
        if not self.log.interactions.any():
            raise AntrailError("There is nothing to evaluate: the input has no likes or ratings.")
        self.answers = run(
            trials(self.log, plan), contenders(plan, self.settings), plan.n, progress
        )
        if not (self.answers.questions or self.answers.ratings):
            raise AntrailError(
                "There is nothing to evaluate: the tested part of the input has no rating, and no"
                " like of an item that is new to its user. Give more events or a larger test share."
            )

    def results(self) -> Results:
        answers, counts = self.answers, self._counts(self.answers)
        lists = [
            self._list_result(contender, counts.items)
            for contender in contenders(self.plan, self.settings)
            if answers.questions
        ]
        ratings = [
            RatingResult(
                model=PREDICTORS[contender.model],
                settings=self._swept(contender),
                rmse=rmse(answers.ratings, answers.predictions[contender]),
            )
            for contender in contenders(self.plan, self.settings)
            if contender in answers.predictions
        ]
        return Results(self.plan, self.log.times is not None, counts, lists, ratings)

    def _counts(self, answers: Answers) -> Counts:
        return Counts(
            events=len(self.log),
            users=pc.count_distinct(self.log.events["user"]).as_py(),
            items=pc.count_distinct(self.log.events["item"]).as_py(),
            lists=len(answers.questions),
            likes=sum(len(question.wanted) for question in answers.questions),
            ratings=len(answers.ratings),
        )

    def _list_result(self, contender: Contender, catalogue_size: int) -> ListResult:
        scores = ListScores(self.answers.questions, self.answers.lists[contender], self.plan.n)
        return ListResult(
            model=contender.model,
            settings=self._swept(contender),
            hit_rate=scores.hit_rate(),
            precision=scores.precision(),
            ranking_accumulation=scores.ranking_accumulation(),
            ndcg=scores.ndcg(),
            mrr=scores.mrr(),
            coverage=scores.coverage(catalogue_size),
        )

    def _swept(self, contender: Contender) -> dict[str, Any]:
        sweep = self.plan.sweep
        return {sweep.setting: contender.value} if sweep and contender.swept else {}


def trials(log: Log, plan: Plan) -> Iterable[Trial]:
    if plan.protocol == "kfold":
        return protocols.random_folds(log, plan.folds, plan.seed, plan.questions)
    if plan.protocol == "next":
        return [protocols.next_event(log, plan.test_share, plan.questions)]
    if plan.split == "random":
        return [protocols.random_holdout(log, plan.test_share, plan.seed, plan.questions)]
    start = protocols.cut(log, 1 - plan.test_share)
    return [[protocols.later_span(log, start, len(log), plan.questions)]]
