"""Runs a plan on a log."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from antrail.evaluation import item_lists, pages, protocols
from antrail.evaluation.groups import Groups, groups
from antrail.evaluation.log import Log
from antrail.evaluation.metrics import ListScores, rmse
from antrail.evaluation.plan import Contender, Plan, contenders
from antrail.evaluation.protocols import Trial
from antrail.evaluation.results import (
    Counts,
    ItemListResult,
    ListResult,
    PageResult,
    RatingResult,
    Results,
)
from antrail.evaluation.runner import PREDICTORS, Progress, run
from antrail.eventlog.common.errors import AntrailError
from antrail.state.core.settings import ModelSettings, model_settings

Lists = list[list[str]]

_NO_QUESTIONS = {
    "items": "no like that follows another by the same user.",
    "pages": "no page that got a like. A page is two or more impressions with one user and time.",
}
_NO_USER_QUESTIONS = "no rating, and no like of an item that is new to its user."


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
        if plan.protocol == "items":
            self.log = item_lists.with_baskets_shuffled(self.log, plan.seed)
        self._contenders = contenders(plan, self.settings)
        self.answers = run(trials(self.log, plan), self._contenders, plan.n, progress)
        # Niche items are asked about last, and no like is looked for in their lists.
        self._tested = [question for question in self.answers.questions if question.wanted]
        if not (self._tested or self.answers.ratings):
            raise AntrailError(
                "There is nothing to evaluate: the tested part of the input has"
                f" {_NO_QUESTIONS.get(plan.protocol, _NO_USER_QUESTIONS)}"
                " Give more events or a larger test share."
            )

    def results(self) -> Results:
        results = Results(self.plan, self.log.times is not None, self._counts)
        if self.plan.protocol == "items":
            results.item_lists = [self.item_list_result(*each) for each in self._answered()]
        elif self.plan.protocol == "pages":
            plain = pages.plain_orders(self._tested, self.plan.seed)
            everyone = [*self._answered(), *((name, lists, {}) for name, lists in plain.items())]
            results.pages = [self.page_result(*each) for each in everyone]
        else:
            results.lists = [
                self.list_result(*each, self.answers.others[contender])
                for contender, each in zip(self._contenders, self._answered(), strict=False)
            ]
            results.ratings = [
                RatingResult(
                    model=PREDICTORS[contender.model],
                    settings=self._swept(contender),
                    rmse=rmse(self.answers.ratings, self.answers.predictions[contender]),
                )
                for contender in self._contenders
                if contender in self.answers.predictions
            ]
        return results

    def list_result(
        self, model: str, lists: Lists, swept: dict[str, Any], others: Lists
    ) -> ListResult:
        """`lists` has an answer to each of `answers.questions`, here and in the next two.

        Without the lists of the questions' `others`, there is no overlap.
        """
        n = self.plan.n
        scores = ListScores(self._tested, lists, n)
        return ListResult(
            model=model,
            settings=swept,
            hit_rate=scores.hit_rate(),
            precision=scores.precision(),
            ranking_accumulation=scores.ranking_accumulation(),
            ndcg=scores.ndcg(),
            mrr=scores.mrr(),
            coverage=scores.coverage(self._counts.items),
            overlap=scores.overlap(others),
            bestsellers=scores.share_of(self._bestsellers),
            new_users=self._groups.new_users.hit_rate(lists, n),
            returning_users=self._groups.returning_users.hit_rate(lists, n),
            new_items=self._groups.new_items.hit_rate(lists, n),
        )

    def item_list_result(self, model: str, lists: Lists, swept: dict[str, Any]) -> ItemListResult:
        count, n = len(self._tested), self.plan.n
        scores = ListScores(self._tested, lists[:count], n)
        niche = ListScores(self.answers.questions[count:], lists[count:], n)
        return ItemListResult(
            model=model,
            settings=swept,
            hit_rate=scores.hit_rate(),
            mrr=scores.mrr(),
            coverage=scores.coverage(self._counts.items),
            niche_bestsellers=niche.share_of(self._bestsellers),
        )

    def page_result(self, model: str, lists: Lists, swept: dict[str, Any]) -> PageResult:
        n = self.plan.n
        scores = ListScores(self._tested, [page[:n] for page in lists], n)
        return PageResult(
            model=model,
            settings=swept,
            ndcg=scores.ndcg(),
            mrr=scores.mrr(),
            hit_rate=scores.hit_rate(),
        )

    def _answered(self) -> Iterator[tuple[str, Lists, dict[str, Any]]]:
        for contender in self._contenders if self._tested else ():
            yield contender.model, self.answers.lists[contender], self._swept(contender)

    @cached_property
    def _groups(self) -> Groups:
        are_users_lists = self.plan.protocol not in ("items", "pages")
        return groups(self.log, self._tested if are_users_lists else [], self.plan.away_days)

    @cached_property
    def _bestsellers(self) -> frozenset[str]:
        """Item lists are made at one moment, so they are judged by the likes until then."""
        is_items = self.plan.protocol == "items"
        return self.log.bestsellers(self._tested[0].learned if is_items else None)

    @cached_property
    def _counts(self) -> Counts:
        return Counts(
            events=len(self.log),
            users=pc.count_distinct(self.log.events["user"]).as_py(),
            items=pc.count_distinct(self.log.events["item"]).as_py(),
            lists=len(self._tested),
            likes=sum(len(question.wanted) for question in self._tested),
            ratings=len(self.answers.ratings),
            list_pairs=sum(question.other is not None for question in self._tested),
            new_user_likes=self._groups.new_users.likes,
            returning_user_likes=self._groups.returning_users.likes,
            new_item_likes=self._groups.new_items.likes,
            niche_items=len(self.answers.questions) - len(self._tested),
        )

    def _swept(self, contender: Contender) -> dict[str, Any]:
        sweep = self.plan.sweep
        return {sweep.setting: contender.value} if sweep and contender.swept else {}


def trials(log: Log, plan: Plan) -> Iterable[Trial]:
    if plan.protocol == "items":
        return [item_lists.following_likes(log, plan.test_share, plan.questions)]
    if plan.protocol == "pages":
        return [pages.shown_pages(log, plan.test_share, plan.questions)]
    return (protocols.with_comparisons(trial, plan.seed) for trial in _user_trials(log, plan))


def _user_trials(log: Log, plan: Plan) -> Iterable[Trial]:
    if plan.protocol == "kfold":
        return protocols.random_folds(log, plan.folds, plan.seed, plan.questions)
    if plan.protocol == "next":
        return [protocols.next_event(log, plan.test_share, plan.questions)]
    if plan.split == "random":
        return [protocols.random_holdout(log, plan.test_share, plan.seed, plan.questions)]
    start = protocols.cut(log, 1 - plan.test_share)
    return [[protocols.later_span(log, start, len(log), plan.questions)]]
