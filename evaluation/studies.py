"""The further runs behind the report's plots."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from antrail.evaluation import protocols
from antrail.evaluation.experiment import Experiment, trials
from antrail.evaluation.log import Log
from antrail.evaluation.metrics import Estimate, ListScores
from antrail.evaluation.plan import Contender, Sweep, contenders, make_plan
from antrail.evaluation.runner import Answers, run
from antrail.eventlog.formats.batch import is_interaction, with_column
from antrail.state.queries.explainer import expected_error

PERIODS = 10
P_VALUES = (0, 0.25, 0.5, 1, 1.5, 2, 3, 5)
ORDER_MODELS = ("acf", "iacf")
ORDER_SHARES = (0.2, 0.4, 0.6, 0.8, 1.0)
SAMPLE_SIZES = (1, 2, 4, 8, 16, 32, 64, 128, 256, 400, 800, 1600)
DRAWS = 2000


class Curve(NamedTuple):
    label: str
    x: list[float]
    y: list[Estimate]


def over_time(experiment: Experiment) -> list[Curve]:
    """Hit rate under `next` in periods of equally many questions. x is a time, or else a count."""
    plan = experiment.plan
    answers = experiment.answers
    if plan.protocol != "next" or plan.sweep:
        plan = make_plan(models=plan.models, n=plan.n)
        everyone = contenders(plan, experiment.settings)
        answers = run(trials(experiment.log, plan), everyone, plan.n)
    asked = len(answers.questions)
    bounds = np.unique(np.linspace(0, asked, PERIODS + 1).astype(int)).tolist()
    periods = [slice(*ends) for ends in pairwise(bounds)]
    ends = [answers.times[period.stop - 1] or period.stop for period in periods]
    return [
        Curve(
            contender.model,
            list(ends),
            [ListScores(answers.questions[p], lists[p], plan.n).hit_rate() for p in periods],
        )
        for contender, lists in answers.lists.items()
        if asked
    ]


def training_order(experiment: Experiment) -> list[Curve]:
    """Precision after learning a part of the log in its order, and after learning it shuffled."""
    log, plan = experiment.log, experiment.plan
    models = [Contender(model, experiment.settings) for model in ORDER_MODELS]
    curves: dict[str, Curve] = {}
    for share in ORDER_SHARES:
        step = protocols.latest_likes(log, protocols.cut(log, share), plan.questions)
        if not step.questions:
            continue
        orders = {"in order": step.training, "shuffled": shuffled(step.training, plan.seed)}
        for order, training in orders.items():
            answers = run([[step._replace(training=training, ratings=[])]], models, plan.n)
            for contender, precision in _scored(answers, plan.n, ListScores.precision):
                label = f"{contender.model}, {order}"
                curve = curves.setdefault(label, Curve(label, [], []))
                curve.x.append(100 * share)
                curve.y.append(precision)
    return [curves[label] for label in sorted(curves)]


def shuffled(events: pa.Table, seed: int) -> pa.Table:
    """Deal the interactions out at random among their times."""
    movable = np.flatnonzero(is_interaction(events["kind"].to_numpy()))
    order = np.arange(len(events))
    order[movable] = np.random.default_rng(seed).permutation(movable)
    return with_column(events.take(order), "time", events["time"].combine_chunks())


def personalization(experiment: Experiment) -> list[Curve]:
    """LCF's hit rate at each p, under the experiment's protocol."""
    plan = replace(experiment.plan, models=("lcf",), sweep=Sweep("lcf.p", list(P_VALUES)))
    swept = [one for one in contenders(plan, experiment.settings) if one.swept]
    answers = run(trials(experiment.log, plan), swept, plan.n)
    if not answers.questions:
        return []
    rates = dict(_scored(answers, plan.n, ListScores.hit_rate))
    return [Curve("lcf", [one.value for one in swept], [rates[one] for one in swept])]


def sampling_error(experiment: Experiment) -> list[Curve]:
    """The mean absolute error of a click rate taken from a sample of users."""
    sizes: list[float] = list(SAMPLE_SIZES)
    curves = [Curve("a rate of 50%", sizes, _exact(map(expected_error, SAMPLE_SIZES)))]
    rates = _co_like_rates(experiment.log)
    if len(rates):
        random = np.random.default_rng(experiment.plan.seed)
        samples = (
            random.binomial(size, rates, (DRAWS, len(rates))) / size for size in SAMPLE_SIZES
        )
        errors = (float(np.abs(sample - rates).mean()) for sample in samples)
        curves.append(
            Curve(f"this log's rates, {rates.mean():.0%} on average", sizes, _exact(errors))
        )
    return curves


def _co_like_rates(log: Log, count: int = 10) -> np.ndarray:
    """For the most liked items, the share of their users who like each of their top companions."""
    users, items = log.users[log.targets], log.items[log.targets]
    _, firsts = np.unique(log.pairs[log.targets], return_index=True)
    users, items = users[firsts], items[firsts]
    likes = np.bincount(items)
    rates: list[float] = []
    for item in np.argsort(-likes, kind="stable")[:count]:
        shared = np.bincount(items[np.isin(users, users[items == item]) & (items != item)])
        rates += (np.sort(shared[shared > 0])[-count:] / likes[item]).tolist()
    return np.array(rates)


def _exact(values: Iterator[float]) -> list[Estimate]:
    return [Estimate(value, value, value) for value in values]


def _scored(
    answers: Answers, n: int, metric: Callable[[ListScores], Estimate]
) -> Iterator[tuple[Contender, Estimate]]:
    for contender, lists in answers.lists.items():
        yield contender, metric(ListScores(answers.questions, lists, n))
