"""The blend's signals and weight update in plain Python, as docs/models.md gives them."""

from collections import Counter, defaultdict
from math import exp, hypot, log, sqrt

from antrail.state.arrays import ragged
from antrail.state.core.settings import DAY, HOUR, MINUTE

TRENDS = {
    "trend": DAY,
    "trend_1_hour": HOUR,
    "trend_6_hours": 6 * HOUR,
    "trend_5_days": 5 * DAY,
    "trend_30_days": 30 * DAY,
    "trend_1_year": 365 * DAY,
}
SHARES = "after_latest after_recent near_recent near_history peers like_sessions recent_mentions"


class Content:
    """TF-IDF, for titles of plain words."""

    def __init__(self, listings):
        self.terms = {
            row: {*listing.title.split(), *(f"#{name}" for name in listing.categories)}
            for row, listing in listings.items()
        }
        self.holders = Counter(term for terms in self.terms.values() for term in terms)

    def _weights(self, item, only_categories):
        return Counter(
            {
                term: log((len(self.terms) + 1) / self.holders[term])
                for term in self.terms[item]
                if self.holders[term] > 1 and (term[0] == "#" or not only_categories)
            }
        )

    def cosine(self, item, other, only_categories):
        own, theirs = (self._weights(row, only_categories) for row in (item, other))
        norms = hypot(*own.values()) * hypot(*theirs.values())
        return sum(own[term] * theirs[term] for term in own) / norms if norms else 0


class Signals:
    """Starts from the histories, dates, pheromones and embeddings, which have tests of their own.
    Users and items are rows."""

    def __init__(self, store, user):
        self.history, self.acf = store.tables.history, store.tables.models.acf
        self.now, self.user = int(store.tables.dating.clock["now"][0]), user
        self.liked = {
            row: dict(zip(*ragged.read(self.history.liked, row), strict=True))
            for row in store.users.live().tolist()
        }
        self.likers = {
            row: ragged.read(self.history.likers, row)[0].tolist()
            for row in store.items.live().tolist()
        }
        self.sources = list(self.liked[user])[::-1][:64]
        self.vectors = store.tables.models.embedding.vectors.tolist()
        self.usual_age = exp(store.tables.freshness.usual_age["log_hours"][0])
        self.newest = store.tables.dating.newest
        self.content = Content(store.catalogue.listings)
        self.sums = defaultdict(Counter)
        self._add_sources()
        self._add_peers()

    def _sample(self, back):
        size = max(7, 96 // (back + 1), 192 // len(self.sources))
        return self.likers[self.sources[back]][-size:]

    def _add_sources(self):
        shared = Counter()
        for back in range(min(len(self.sources), 10)):
            shared.update(dict.fromkeys(self._sample(back), 0.8**back))
        for back, source in enumerate(self.sources):
            likers = self._sample(back)
            weight, recency = (
                float(self.liked[self.user][source]["weight"]) / (len(likers) + 6),
                0.8**back,
            )
            for liker in set(likers[:-1]) - {self.user}:
                items = list(self.liked[liker])
                for distance, item in enumerate(items, -items.index(source)):
                    if distance and -7 <= distance <= 8:
                        near, follows = 2 / (abs(distance) + 1), (distance > 0) / distance**2
                        self.sums["after_latest"][item] += weight * follows * (back == 0)
                        self.sums["after_recent"][item] += weight * follows * recency
                        self.sums["near_recent"][item] += weight * near * recency
                        self.sums["near_history"][item] += weight * near
                        alike = shared[liker] ** 2 / sqrt(len(items))
                        self.sums["like_sessions"][item] += recency * alike / (abs(distance) + 2)
                        self.sums["recent_mentions"][item] += sqrt(recency)
                        self.sums["mentions"][item] += 1

    def _add_peers(self):
        votes = Counter()
        for source in self.sources[::-1]:
            for liker in self.likers[source][-32:-1]:
                votes[liker] += (liker != self.user) / sqrt(len(self.likers[source]) + 1)
        overlaps = Counter({v: vote**2 / (len(self.liked[v]) + 3) for v, vote in votes.items()})
        for peer, overlap in (+overlaps).most_common(32):
            newest = list(self.liked[peer].items())[::-1][:32]
            for place, (item, _) in enumerate(newest):
                age = self.now - newest[place - place % 4][1]["counted"]
                self.sums["peers"][item] += overlap / (1 + age / (14 * DAY))
                self.sums["mentions"][item] += 1

    def _percent(self, name, item):
        total = sum(
            amount for other, amount in self.sums[name].items() if other not in self.sources
        )
        return 100 * self.sums[name][item] / total if total else 0

    def _popularity(self, item):
        likes = [self.liked[liker][item] for liker in self.likers[item]]
        found = {
            name: log(
                0.5
                + sum(float(k["amount"]) * 2 ** ((k["seconded"] - self.now) / half) for k in likes)
            )
            for name, half in TRENDS.items()
        }
        age = (self.now - self.history.first_liked[item]) / HOUR
        idle = (int(self.now) - self.newest["before"][item].item()) / HOUR
        overall = (self.history.likes.sum() + 1) / (
            self.history.likes.sum() + self.history.passes.sum() + 1
        )
        expected = (len(likes) + self.history.passes[item]) * overall
        click_rate = log((len(likes) + 3) / (expected + 3))
        days = next((days for days in (1 / 24, 1 / 4, 5, 30) if days * 6 >= self.usual_age), 365)
        heat = sum(
            float(k["amount"]) * 2 ** ((k["seconded"] - self.now) / (days * DAY)) for k in likes
        )
        quiet = max(idle, 24 * days / log(2) / heat) if len(likes) > 1 else age
        return found | {
            "likes": log(len(likes) + 0.5),
            "age": log(1 + age),
            "click_rate": click_rate,
            "stale": log(1 + ((1 + min(age / 10, quiet)) / self.usual_age) ** 4),
        }

    def _embeddings(self, item):
        products = [dot(self.vectors[item], self.vectors[source]) for source in self.sources]
        decays = [0.85**back for back in range(len(products[:12]))]
        return {
            "embedding_latest": products[0],
            "embedding_recent": dot(decays, products[:12]) / sqrt(dot(decays, decays)),
            "embedding_history": sum(products) / sqrt(len(products)),
        }

    def _content(self, item, only_categories):
        recent = self.sources[:12]
        decays = [0.8**back for back in range(len(recent))]
        cosines = [self.content.cosine(item, source, only_categories) for source in recent]
        return log(1 + 10 * dot(decays, cosines) / sum(decays))

    def _mismatch(self, name, item):
        recent = list(enumerate(self.sources[:12]))
        habit = sum(0.8**back * self._popularity(source)[name] for back, source in recent)
        return abs(self._popularity(item)[name] - habit / sum(0.8**back for back, _ in recent))

    def _lcf_lift(self, item):
        sources = [set(self.likers[s]) for s in self.sources if len(self.likers[s]) >= 16][:12]
        rate = len(self.likers[item]) / len(self.liked)
        r = [len(likers.intersection(self.likers[item])) / len(likers) - rate for likers in sources]
        return log(1 + sum(r) / max(len(r), 1) / (rate + 0.003))

    def _cosine(self, item):
        own, other = (
            Counter(
                dict(
                    zip(
                        side.types[row].tolist(),
                        side.amounts[row, : side.sizes[row]].tolist(),
                        strict=False,
                    )
                )
            )
            for side, row in ((self.acf.users, self.user), (self.acf.items, item))
        )
        lengths = sqrt(sum(a * a for a in own.values()) * sum(a * a for a in other.values()))
        return sum(amount * other[key] for key, amount in own.items()) / lengths if lengths else 0

    def of(self, item):
        """Of the sources themselves, only the user's own part is given."""
        if item in self.sources:
            return {"own": 0.8 ** self.sources.index(item), "liked_before": 1}
        per_like, cosine = 30 / (len(self.likers[item]) + 3), self._cosine(item) / 0.02
        return self._popularity(item) | {
            **{name: log(1 + self._percent(name, item)) for name in SHARES.split()},
            "mentions": log(1 + self.sums["mentions"][item]),
            "near_per_like": log(1 + per_like * self._percent("near_history", item)),
            "own": 0,
            "liked_before": 0,
            **self._embeddings(item),
            "content": self._content(item, only_categories=False),
            "categories": self._content(item, only_categories=True),
            "likes_mismatch": self._mismatch("likes", item),
            "age_mismatch": self._mismatch("age", item),
            "trend_mismatch": self._mismatch("trend_30_days", item),
            "lcf_lift": self._lcf_lift(item),
            "acf_cosine": log(1 + cosine),
            "acf_per_like": log(1 + per_like * cosine),
        }

    def contexts(self):
        away, likes = (
            self.now - self.history.users[self.user]["last_liked"],
            len(self.liked[self.user]),
        )
        return [1, 1 / (1 + away / (30 * MINUTE)), 1 / (1 + away / (7 * DAY)), 1 / (1 + likes / 8)]


def dot(one, other):
    return sum(a * b for a, b in zip(one, other, strict=True))


def newton_step(weights, covariance, candidates, contexts, liked):
    """`candidates` has a list of signals for each. Returns the new weights and covariance."""
    features = [
        [value * context for value in signals for context in contexts] for signals in candidates
    ]
    odds = [exp(dot(weights, own)) for own in features]
    gradient = [
        values[liked] - dot(odds, values) / sum(odds) for values in zip(*features, strict=True)
    ]
    direction = [dot(row, gradient) for row in covariance]
    share = 1 / (1 + dot(gradient, direction))
    covariance = [
        [cell - share * a * b for cell, b in zip(row, direction, strict=True)]
        for row, a in zip(covariance, direction, strict=True)
    ]
    for place, row in enumerate(covariance):
        row[place] += 1e-4 * max(0.17**2 - row[place], 0)
    return [w + share * d for w, d in zip(weights, direction, strict=True)], covariance
