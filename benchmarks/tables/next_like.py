"""Users' lists under the protocol `next`: against the peers, and beyond the hit rate."""

from functools import cache

from antrail.evaluation.experiment import Experiment, trials
from antrail.evaluation.metrics import Estimate
from antrail.evaluation.plan import Contender
from antrail.evaluation.results import ListResult, Results
from antrail.evaluation.runner import run
from antrail.settings import build_settings
from antrail.state.core.settings import model_settings
from benchmarks import logs
from benchmarks.peers.cache import cached
from benchmarks.peers.lists import Tuned, tuned_peers
from benchmarks.tables.common import Column, cells, evaluated, experiment, hit_rates, spelled

HALF_LIVES = [1, 3, 6, 24, 72, 168, 720, 8760]
BEST_TRENDING = "`trending`, best half-life"
# Whose bestsellers and groups are shown beside the blend's.
SHOWN_PEERS = ("Session kNN", "SASRec")
WITHOUT = {
    "Without variety": {"lists.novelty": 0},
    "Without exploration": {"lists.exploration": 0},
    "Without either": {"lists.novelty": 0, "lists.exploration": 0},
}


def next_column(name: str) -> Column:
    return cells(hit_rates(_results(name)) | _rivals(name))


def raw_column(name: str) -> Column:
    return cells(hit_rates(evaluated(logs.with_catalogue(name))))


def ratios_column(name: str) -> Column:
    ours = {label: rate.value for label, rate in hit_rates(_results(name)).items()}
    rivals = {label: rate.value for label, rate in _rivals(name).items()}
    blend, best = ours.pop("`blend`"), max(rivals, key=rivals.__getitem__)
    return {
        "`blend` ÷ the best of all peers": f"{blend / rivals[best]:.2f}",
        "That peer": "`trending`" if best == BEST_TRENDING else best,
        "`blend` ÷ our best other model": f"{blend / max(ours.values()):.2f}",
        "`acf` ÷ `popular`": f"{ours['`acf`'] / ours['`popular`']:.2f}",
    }


def parameters_column(name: str) -> Column:
    return {"`trending`": f"half_life_hours {_best_trending(name)[0]}"} | {
        one.peer: ", ".join(f"{key} {value}" for key, value in one.parameters.items())
        for one in _peers(name)
    }


def quality_column(name: str) -> Column:
    usual, counts = _default_run(name), _results(name).counts
    rows = {f"`{model}`": _row(name, model) for model in ("blend", "trending")} | {
        one.peer: usual.list_result(one.peer, one.lists, {}, [])
        for one in _peers(name)
        if one.peer in SHOWN_PEERS
    }
    column = {
        f"Overlap, {label}": spelled(row.overlap, ".1f")
        for label, row in rows.items()
        if row.overlap
    }
    for label, row in rows.items():
        column[f"Bestsellers, {label}"] = spelled(row.bestsellers, ".0%")
    for title, field, likes in (
        ("New users", "new_users", counts.new_user_likes),
        ("Returning users", "returning_users", counts.returning_user_likes),
        ("New items", "new_items", counts.new_item_likes),
    ):
        column[f"{title}, likes tested"] = f"{likes:,}"
        for label, row in rows.items():
            column[f"{title}, {label}"] = spelled(getattr(row, field), ".3f")
    return column


def costs_column(name: str) -> Column:
    default = _row(name, "blend")
    column = {"Default": f"{default.hit_rate.value:.3f} / {spelled(default.overlap, '.1f')}"}
    for label, settings in WITHOUT.items():
        row = _variant(name, "blend", settings)
        gain = row.hit_rate.value / default.hit_rate.value - 1
        column[label] = f"{row.hit_rate.value:.3f} ({gain:+.1%}) / {spelled(row.overlap, '.1f')}"
    return column


@cache
def _default_run(name: str) -> Experiment:
    return experiment(logs.first_likes(name))


@cache
def _results(name: str) -> Results:
    return _default_run(name).results()


@cache
def _peers(name: str) -> list[Tuned]:
    return list(tuned_peers(logs.first_likes(name)))


def _row(name: str, model: str) -> ListResult:
    return next(row for row in _results(name).lists if row.model == model)


def _variant(name: str, model: str, settings: dict[str, float]) -> ListResult:
    """One model on the default run's questions, without the baselines that an evaluation adds."""
    usual = _default_run(name)
    contender = Contender(model, model_settings(build_settings(settings)))
    answers = run(trials(usual.log, usual.plan), [contender], usual.plan.n)
    return usual.list_result(model, answers.lists[contender], {}, answers.others[contender])


@cache
def _best_trending(name: str) -> tuple[int, Estimate]:
    def rate(hours: int) -> Estimate:
        return _variant(name, "trending", {"trending.half_life_hours": hours}).hit_rate

    # The search is repeated only when trending's lists under the default half-life have changed.
    usual = _default_run(name)
    key = ["half-life", HALF_LIVES, usual.answers.lists[Contender("trending", usual.settings)]]
    hours = cached(key, lambda: max(HALF_LIVES, key=lambda hours: rate(hours).value))
    return hours, rate(hours)


def _rivals(name: str) -> dict[str, Estimate]:
    peers = {one.peer: one.hit_rate for one in _peers(name)}
    return {BEST_TRENDING: _best_trending(name)[1]} | peers
