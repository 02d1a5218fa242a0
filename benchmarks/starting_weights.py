"""Fits the blend's starting weights, and prints them for the signals' declarations.

With --left-out it fits them without each log in turn, and measures that log with the result. That
is what a log of another kind can expect.
"""

import argparse
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.optimize import minimize
from scipy.special import log_softmax

from antrail.evaluation.experiment import Experiment
from antrail.evaluation.plan import make_plan
from antrail.producers.shop import Shop, ShopPlan
from antrail.settings import Settings
from antrail.state.models.blend.signal_registry import SIGNALS
from benchmarks import logs, markdown, weight_examples
from benchmarks.weight_examples import Examples

# Keeps signals that stand in for each other from getting large opposite weights.
PENALTY = 0.03
# Lasting taste takes no notice of the moment, except that it leaves stale items out. No log has
# both stale items and a random split that would teach that.
SET_BY_HAND = {signal.name: 0.0 for signal in SIGNALS if signal.group == "trend"} | {"stale": -1.0}
del SET_BY_HAND["likes"]
# Candidates are chosen for being liked, so a fit among them undervalues likes.
MORE_FOR_LIKES = np.array([0.3 * (signal.name == "likes") for signal in SIGNALS])
# Only one real log has impressions, so the signals that depend most on the site start from nothing.
NOT_WHEN_SHOWN = {s.name: 0.0 for s in SIGNALS if s.group == "trend" or s.name.endswith("mismatch")}
NOT_WHEN_SHOWN["stale"] = -1.0


class Training(NamedTuple):
    """Examples by the name of their log."""

    next_likes: dict[str, Examples]
    pages: dict[str, Examples]
    held_out_likes: dict[str, Examples]

    def without(self, log: str) -> Training:
        return Training(
            *({n: e for n, e in kind.items() if not n.startswith(log)} for kind in self)
        )


def training() -> Training:
    repeats = weight_examples.next_likes(logs.with_catalogue("online-retail"), 1500, repeats=True)
    return Training(
        {name: weight_examples.next_likes(logs.first_likes(name)) for name in logs.TIMESTAMPED}
        | {"online-retail, with repeats": repeats},
        {"ranklens": weight_examples.pages(logs.ranklens())},
        {name: weight_examples.held_out_likes(logs.first_likes(name)) for name in logs.TIMESTAMPED},
    )


def _shop_pages() -> dict[str, Examples]:
    """They stand in when the only real pages are left out."""
    shop = Shop(ShopPlan(users=5000, items=1500, likes=60_000, seed=1))
    return {"shop": weight_examples.pages(pa.Table.from_batches(shop.season()))}


def fit(
    sets: Mapping[str, Examples], contexts: int, penalty: float, left_out: Mapping[str, float]
) -> np.ndarray:
    """The weights, by signal and context, under which what was liked is likeliest."""
    is_free = np.array([[signal.name not in left_out] for signal in SIGNALS])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, contexts)
        total, gradient = penalty * (flat**2).sum() / 2, penalty * weights
        for values, is_candidate, in_contexts, liked in sets.values():
            # Each log counts the same.
            count = len(liked) * len(sets)
            own = (in_contexts[:, :contexts] @ weights.T).astype(np.float32)
            chances = log_softmax(np.where(is_candidate, (own[:, None] @ values)[:, 0], -1e4), 1)
            total -= (chances * liked).sum(dtype=np.float64) / count
            errors = (values @ (np.exp(chances) - liked)[..., None])[..., 0]
            gradient = gradient + errors.T @ in_contexts[:, :contexts] / count
        return total, (gradient * is_free).ravel()

    start = np.zeros(len(SIGNALS) * contexts)
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
    set_by_hand = [[left_out.get(signal.name, 0)] for signal in SIGNALS]
    return np.round(found.reshape(-1, contexts) + set_by_hand, 2) + 0.0


def fitted_signals(examples: Training) -> list:
    weights = zip(
        fit(examples.next_likes, 4, PENALTY, {}).tolist(),
        fit(examples.pages or _shop_pages(), 1, PENALTY / 10, NOT_WHEN_SHOWN).ravel().tolist(),
        (fit(examples.held_out_likes, 1, PENALTY, SET_BY_HAND).ravel() + MORE_FOR_LIKES)
        .round(2)
        .tolist(),
        strict=True,
    )
    return [
        signal._replace(starting_weights=tuple(start), when_shown=shown, lasting=lasting)
        for signal, (start, shown, lasting) in zip(SIGNALS, weights, strict=True)
    ]


@contextmanager
def declared(signals: list) -> Iterator[None]:
    """New engines start from these signals' weights."""
    before, SIGNALS[:] = SIGNALS.copy(), signals
    try:
        yield
    finally:
        SIGNALS[:] = before


def left_out_table(examples: Training) -> str:
    def measured(name: str) -> str:
        if name == "ranklens":
            plan = make_plan(protocol="pages", models="blend")
            return (
                f"{Experiment(logs.ranklens(), Settings(), plan).results().pages[0].ndcg.value:.3f}"
            )
        results = Experiment(
            logs.first_likes(name), Settings(), make_plan(models="blend")
        ).results()
        return f"{results.lists[0].hit_rate.value:.3f}"

    names, left_out = [*logs.TIMESTAMPED, "ranklens"], []
    for name in names:
        with declared(fitted_signals(examples.without(name))):
            left_out.append(measured(name))
    rows = [["As shipped", *map(measured, names)], ["Fitted without this log", *left_out]]
    return markdown.table(["", *names], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--left-out", action="store_true")
    if parser.parse_args().left_out:
        print(left_out_table(training()))
    else:
        for signal in fitted_signals(training()):
            print(signal.name, *signal[2:], sep=", ")
