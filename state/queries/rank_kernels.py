"""Makes lists: bars what must be left out, lets a model offer items, and tops the list up."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from antrail.state.models.acf import similarity
from antrail.state.models.blend import model
from antrail.state.models.lcf import correlation
from antrail.state.core.catalogue import Availability
from antrail.state.arrays.jit import Array, int64, kernel, step
from antrail.state.scoring.request import Desk, Terms
from antrail.state.models.lcf.user_scores import Sheet, score_users
from antrail.state.models.acf.update import Vectors
from antrail.state.arrays.ragged import details_of, keys_of
from antrail.state.scoring.item_filter import ALREADY_LISTED, BY_OWNER, admits, bar_all, bar_known
from antrail.state.core.support import USERS_OF_A_CROWD
from antrail.state.live.tables import Tables, colony_for, sieve_of
from antrail.state.scoring.top_n import TopN, finish, offer, offer_all
from antrail.state.models.trending import OWN_HALF_LIFE, YEAR, decay

# Orders items by their likes where trending counts have decayed to nothing.
_TRACE_OF_A_LIKE = 1e-30
# With items for this many lists, a short one is the exception.
_SPARE_LISTS = 3


class Method(IntEnum):
    BLEND = 0
    LCF = 1
    ACF = 2
    IACF = 3
    TRENDING = 4
    POPULAR = 5


class Lists(NamedTuple):
    """A row of items and scores for each owner, filled as far as `sizes` says."""

    items: Array
    scores: Array
    sizes: Array


class Job(NamedTuple):
    method: int
    topped_up: bool
    terms: Terms
    desk: Desk
    top: TopN
    lists: Lists


@kernel
def rank_for_users(tables: Tables, job: Job, users: Array) -> None:
    """By any method but LCF."""
    for index, user in enumerate(users):
        _mark_user(tables, job, user, True)
        if job.method == Method.POPULAR:
            _offer_popular(tables, job)
        elif tables.history.liked.spans[user].size:
            _offer_personal(tables, job, user)
        _finish_user(tables, job, index, user)


@kernel
def rank_by_lcf(tables: Tables, job: Job, users: Array, places: Array, sheet: Sheet) -> None:
    """`places` says which of the job's lists is each user's."""
    group = len(sheet.scores)
    for index, user in enumerate(users):
        if index % group == 0:
            score_users(tables.history, job.terms, job.desk, users[index : index + group], sheet)
        _mark_user(tables, job, user, True)
        if tables.history.liked.spans[user].size:
            offer_all(job.top, sheet.scores[index % group])
        _finish_user(tables, job, places[index], user)


@kernel
def rank_for_items(tables: Tables, job: Job, items: Array) -> None:
    """A negative row stands for an unknown item."""
    barred = job.top.sieve.barred
    for index in range(len(items)):
        item = items[index]
        if item >= 0:
            barred[item] |= BY_OWNER
        if job.method == Method.POPULAR:
            _offer_popular(tables, job)
        elif job.method == Method.TRENDING:
            _offer_trending(tables, job)
        elif item >= 0 and (job.method == Method.ACF or job.method == Method.IACF):
            source = colony_for(tables, job.method == Method.IACF).items
            _offer_by_pheromones(tables, job, source, item, 0.0)
        elif item >= 0 and tables.history.likes[item] > job.terms.theta1:
            correlation.offer_neighbours(tables.history, job.terms, job.desk, job.top, item, job.topped_up)
        _extend(job, index, np.inf)
        if item >= 0 and _needs_more(job, index):
            _offer_by_pheromones(tables, job, tables.acf.items, item, job.terms.support)
            _extend(job, index, np.inf)
        _close(tables, job, index)
        if item >= 0:
            barred[item] &= ~BY_OWNER


@kernel
def find_listable(tables: Tables, terms: Terms, desk: Desk, user: int, listable: Array) -> None:
    _bar_for_user(tables, terms, desk, user, True)
    sieve = sieve_of(tables, terms, desk, False)
    for item in range(len(listable)):
        listable[item] = admits(sieve, item)
    _bar_for_user(tables, terms, desk, user, False)


@step
def _bar_for_user(tables: Tables, terms: Terms, desk: Desk, user: int, on: bool) -> None:
    bar_known(desk.barred, tables.history, user, terms.repeats, on)
    if not terms.repeats:
        bar_all(desk.barred, keys_of(tables.ratings.by_user, user), on)


@step
def _mark_user(tables: Tables, job: Job, user: int, on: bool) -> None:
    """Bar the items that this user must not get and note their impressions, or undo both."""
    history = tables.history
    _bar_for_user(tables, job.terms, job.desk, user, on)
    showings = details_of(history.shown, user)
    for index, item in enumerate(keys_of(history.shown, user)):
        job.desk.impressions[item] = showings[index].impressions * on


@step
def _offer_personal(tables: Tables, job: Job, user: int) -> None:
    if job.method == Method.BLEND:
        model.offer_blend(tables, job.terms, job.desk, job.top, user)
    elif job.method == Method.ACF or job.method == Method.IACF:
        source = colony_for(tables, job.method == Method.IACF).users
        _offer_by_pheromones(tables, job, source, user, job.terms.support)


@step
def _finish_user(tables: Tables, job: Job, index: int, user: int) -> None:
    if job.top.size[0] == 0:
        _offer_trending(tables, job)
    _extend(job, index, np.inf)
    _close(tables, job, index)
    _mark_user(tables, job, user, False)


@step
def _offer_popular(tables: Tables, job: Job) -> None:
    scores = job.desk.scores[: job.terms.items]
    for item in range(len(scores)):
        scores[item] = tables.history.likes[item]
    offer_all(job.top, scores)


@step
def _offer_trending(tables: Tables, job: Job) -> None:
    """Only the leaders, unless another item might beat the last of those that are listed."""
    trending, likes = tables.trending, tables.history.likes
    fade, bar = decay(trending, OWN_HALF_LIFE, job.terms.now), -np.inf
    for leader in trending.leaders[OWN_HALF_LIFE][: trending.leader_counts[OWN_HALF_LIFE]]:
        score = _trend(trending.heat[leader, OWN_HALF_LIFE], fade, likes[leader])
        if score >= bar:
            bar = offer(job.top, int64(leader), score)
    if bar <= _trend(trending.ceiling[0], fade, tables.history.totals[0].likes):
        job.top.size[0] = 0
        scores = job.desk.scores[: job.terms.items]
        for item in range(len(scores)):
            scores[item] = _trend(trending.heat[item, OWN_HALF_LIFE], fade, likes[item])
        offer_all(job.top, scores)


@step
def _fill_with_unsupported(tables: Tables, job: Job, index: int) -> None:
    """They go by their likes of the last year, where they have more than one.

    An id that only one account knows comes last. In a crowd whose items are so few that it would
    be in everyone's list, it is left out.
    """
    history, sieve, scores = tables.history, job.top.sieve, job.desk.scores[: job.terms.items]
    least_support, sieve.least_support[0] = sieve.least_support[0], 0
    vouched = 0
    for is_second_pass in (False, True):
        for item in range(len(scores)):
            is_vouched = history.likes[item] > 1 or tables.status[item] == Availability.AVAILABLE
            is_due = is_vouched != is_second_pass
            heat = tables.trending.heat[item, YEAR] * (history.likes[item] > 1)
            scores[item] = heat if is_due else np.nan
            vouched += is_vouched
        offer_all(job.top, scores)
        _extend(job, index, 0.0)
        are_few = vouched < _SPARE_LISTS * job.terms.length
        if are_few and history.totals[0].users >= USERS_OF_A_CROWD:
            break
    sieve.least_support[0] = least_support


@step
def _trend(heat: float, fade: float, likes: int) -> float:
    return heat * fade + likes * _TRACE_OF_A_LIKE


@step
def _offer_by_pheromones(
    tables: Tables, job: Job, source: Vectors, row: int, support: float
) -> None:
    clustered = job.method == Method.IACF and tables.iacf.ready[0]
    if tables.acf.rule.stable and not clustered:
        candidates = similarity.carriers(tables.history, source, row, job.desk)
    else:
        candidates = similarity.every_item(job.terms, job.desk)
    similarity.spread(source, row, job.desk.by_type)
    items = colony_for(tables, clustered).items
    similarity.offer_by_cosine(
        job.top, job.desk, items, candidates, tables.history.totals[0].users, support
    )
    similarity.wipe(source, row, job.desk.by_type)


@step
def _needs_more(job: Job, index: int) -> bool:
    return bool(job.topped_up and job.lists.sizes[index] < len(job.top.items))


@step
def _extend(job: Job, index: int, most: float) -> None:
    """Move the offered items to the end of a list, with scores that never rise along it."""
    lists, top = job.lists, job.top
    size = lists.sizes[index]
    if size:
        most = min(most, lists.scores[index, size - 1])
    for place in range(min(finish(top), len(top.items) - size)):
        lists.items[index, size + place] = top.items[place]
        lists.scores[index, size + place] = min(top.scores[place], most)
        top.sieve.barred[top.items[place]] |= ALREADY_LISTED
        lists.sizes[index] += 1


@step
def _close(tables: Tables, job: Job, index: int) -> None:
    if _needs_more(job, index):
        _offer_trending(tables, job)
        _extend(job, index, 0.0)
    if job.top.sieve.least_support[0] and job.lists.sizes[index] < len(job.top.items):
        _fill_with_unsupported(tables, job, index)
    for item in job.lists.items[index, : job.lists.sizes[index]]:
        job.top.sieve.barred[int64(item)] &= ~ALREADY_LISTED
