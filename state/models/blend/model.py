"""The default model: trends, sequences, LCF and ACF, mixed by weights learned from the stream."""

from antrail.state.models.blend import candidates
from antrail.state.models.blend.signals import item_signals
from antrail.state.models.blend.signals import model_signals
from antrail.state.models.blend import co_occurrence
from antrail.state.arrays.jit import Array, float64, int64, kernel, step
from antrail.state.scoring.request import Desk, Lane, Terms
from antrail.state.models.lcf.correlation import terms_now
from antrail.state.arrays.ragged import ABSENT, details_of, find, index_of, keys_of
from antrail.state.scoring.item_filter import ItemFilter, bar_known
from antrail.state.models.blend.signals.declaration import CHEAP_SIGNALS, SESSION, SIGNALS
from antrail.state.live.tables import Tables, sieve_of
from antrail.state.scoring.top_n import TopN, offer
from antrail.state.models.blend.weights import learn_choice, softmax, spacing, weigh

# A like is compared with this many of the items last shown to its user.
_SHOWN_WITH = 20


@step
def _choose(tables: Tables, terms: Terms, desk: Desk, sieve: ItemFilter, user: int) -> tuple[int, int]:
    """Returns the numbers of candidates and of touched items."""
    touched = co_occurrence.gather(tables.history, desk, user, terms.now)
    sources = co_occurrence.sources_of(tables.history, user)
    return candidates.choose(tables.trending, desk, sieve, sources, terms.items, touched), touched


@step
def _judge(tables: Tables, terms: Terms, desk: Desk, user: int, count: int, extras: int) -> None:
    """Find the utilities of the candidates, and of `extras` more items that follow them."""
    item_signals.measure(tables.history, tables.trending, terms, desk, user, count + extras)
    weigh(tables.weights, desk, count, CHEAP_SIGNALS)
    softmax(desk, 0, count)
    chosen = candidates.choose_finalists(desk, terms, count)
    for extra in range(extras):
        desk.finalists[chosen + extra] = count + extra
    columns = desk.finalists[: chosen + extras]
    model_signals.measure(tables.history, tables.acf, terms, desk, user, columns)
    model_signals.estimate_the_rest(desk, columns[:chosen], count)
    weigh(tables.weights, desk, count + extras, SIGNALS)


@step
def offer_blend(tables: Tables, terms: Terms, desk: Desk, top: TopN, user: int) -> None:
    """Offer the candidates, each with its chance of being the user's next like."""
    count, touched = _choose(tables, terms, desk, top.sieve, user)
    _judge(tables, terms, desk, user, count, 0)
    co_occurrence.clear_lanes(desk, touched)
    softmax(desk, 0, count)
    bar = 0.0
    for column in range(count):
        if desk.chances[column] >= bar:
            bar = offer(top, int64(desk.candidates[column]), float64(desk.chances[column]))


@step
def is_lesson(tables: Tables, user: int, item: int, time: int, timed: bool, repeats: bool) -> bool:
    """Whether to learn from this like, which has not been applied yet.

    Likes within a session and likes that open one are sampled apart, as either can be rare.
    An account that has taught lately waits for others, so that it cannot steer the weights.
    """
    waits, likes = tables.weights.waits, details_of(tables.history.liked, user)
    waits[0], waits[1] = waits[0] + 1, waits[1] + 1
    # No list is asked for in the middle of a basket, whose items share one time.
    if len(likes) == 0 or (timed and time <= likes[-1].time):
        return False
    returned = int64(time - likes[-1].time > SESSION)
    if waits[returned] < spacing(tables.weights):
        return False
    if not repeats and find(tables.history.liked, user, item) != ABSENT:
        return False
    account, teachers = tables.history.users[user].number, tables.weights.teachers
    if index_of(teachers, account) != ABSENT:
        return False
    waits[returned], teachers[tables.weights.lessons[0] % len(teachers)] = 0, account
    tables.weights.lessons[0] += 1
    return True


@step
def learn(tables: Tables, settings: Terms, desk: Desk, user: int, item: int) -> None:
    """Score as for a list, and learn that `item` beat the candidates and what was shown too."""
    terms = terms_now(tables.history, settings, tables.trending.clock[0].now)
    history, weights, sieve = tables.history, tables.weights, sieve_of(tables, terms, desk, True)
    bar_known(desk.barred, history, user, terms.repeats, True)
    count, touched = _choose(tables, terms, desk, sieve, user)
    bar_known(desk.barred, history, user, terms.repeats, False)
    shown = keys_of(history.shown, user)[-_SHOWN_WITH:]
    among_candidates, among_shown = index_of(desk.candidates[:count], item), index_of(shown, item)
    if among_candidates != ABSENT or among_shown != ABSENT:
        for index, other in enumerate(shown):
            desk.candidates[count + index] = other
        _judge(tables, terms, desk, user, count, len(shown))
    co_occurrence.clear_lanes(desk, touched)
    if among_candidates != ABSENT:
        learn_choice(weights, desk, 0, count, among_candidates)
    if among_shown != ABSENT:
        learn_choice(weights, desk, count, count + len(shown), count + among_shown)


@kernel
def measure_for_explanation(
    tables: Tables, terms: Terms, desk: Desk, user: int, items: Array, origins: Array
) -> int:
    """Measure and weigh the candidates and, after them, `items`. Returns the candidates' number.

    `origins[back, index]` becomes how much of an item's nearness the user's items up to `back`
    steps before their newest account for.
    """
    history, sieve, touched = tables.history, sieve_of(tables, terms, desk, True), 0
    for back in range(len(origins)):
        touched = co_occurrence.add_surroundings(history, desk, user, back, touched)
        for index, item in enumerate(items):
            lanes = desk.lanes[item]
            origins[back, index] = lanes[Lane.NEAR_RECENT.value] + lanes[Lane.NEAR_HISTORY.value]
    co_occurrence.clear_lanes(desk, touched)
    bar_known(desk.barred, history, user, terms.repeats, True)
    count, touched = _choose(tables, terms, desk, sieve, user)
    bar_known(desk.barred, history, user, terms.repeats, False)
    for index, item in enumerate(items):
        desk.candidates[count + index] = item
    _judge(tables, terms, desk, user, count, len(items))
    co_occurrence.clear_lanes(desk, touched)
    return count
