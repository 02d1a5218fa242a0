"""Plain readings of the formulas, for the kernels to be held to."""

import math
from collections import defaultdict
from fractions import Fraction

HOUR = 3_600_000_000


class Stances:
    """What each event means for a user's pairs. Calls `first`, `repeat` and `withdraw` on the
    listener. Dicts keep their order, oldest first."""

    def __init__(self, settings, listener):
        self.lcf, self.listener = settings.lcf, listener
        self.liked, self.declined, self.shown, self.rated = (defaultdict(dict) for _ in range(4))
        self.highest, self.forgotten = {}, {}

    def apply(self, event):
        kind, user, item, time = (event.get(name) for name in ("type", "user", "item", "time"))
        if kind == "forget":
            return self.forget(user, time)
        if kind == "item" or time < self.forgotten.get(user, -math.inf):
            return None
        self.highest[user] = max(self.highest.get(user, 0), event.get("value", 0))
        if kind == "rating":
            self.rate(user, item, time)
            kind = "dislike" if event["value"] < self.highest[user] / 2 else "like"
        if kind == "like":
            return self.like(user, item, time, event.get("weight", 1))
        if kind == "impression":
            return self.show(user, item, time)
        return self.decline(user, item, time)

    def rate(self, user, item, time):
        rated = self.rated[user]
        if time >= rated.get(item, time):
            rated.pop(item, None)
            rated[item] = time
            if len(rated) > self.lcf.window:
                del rated[next(iter(rated))]

    def like(self, user, item, time, weight):
        liked = self.liked[user]
        if item in liked:
            self.listener.repeat(user, item, time, weight, newest=time >= liked[item])
            if time >= liked[item]:
                del liked[item]
                liked[item] = time
        elif time >= self.declined[user].get(item, -math.inf):
            self.declined[user].pop(item, None)
            self.shown[user].pop(item, None)
            liked[item] = time
            self.listener.first(user, item, time, weight)
            if len(liked) > self.lcf.window:
                self.withdraw(user, next(iter(liked)))

    def withdraw(self, user, item):
        del self.liked[user][item]
        self.listener.withdraw(user, item)

    def decline(self, user, item, time):
        if item in self.liked[user]:
            if time < self.liked[user][item]:
                return
            self.withdraw(user, item)
        self.shown[user].pop(item, None)
        declined = self.declined[user]
        declined[item] = max(time, declined.pop(item, time))
        if len(declined) > self.lcf.window:
            del declined[next(iter(declined))]

    def show(self, user, item, time):
        shown = self.shown[user]
        if item not in self.liked[user] and item not in self.declined[user]:
            shown[item] = max(time, shown.pop(item, time))
            if len(shown) > self.lcf.impression_window:
                del shown[next(iter(shown))]

    def forget(self, user, time):
        self.forgotten[user] = max(time, self.forgotten.get(user, time))
        for item in [item for item, when in self.liked[user].items() if when <= time]:
            self.withdraw(user, item)
        for table in (self.declined, self.shown, self.rated):
            table[user] = {item: when for item, when in table[user].items() if when > time}
        gone = not any(table[user] for table in (self.liked, self.declined, self.shown, self.rated))
        if gone:
            self.highest.pop(user, None)
        self.listener.forget(user, gone)


class Lcf:
    def __init__(self, stances):
        self.stances, self.settings, self.users = stances, stances.lcf, set(stances.highest)

    def likers(self, item):
        return {user for user in self.users if item in self.stances.liked[user]}

    def exposed(self, item):
        if self.settings.exposure == "everyone":
            return self.users
        lists = (self.stances.liked, self.stances.declined, self.stances.shown)
        return {user for user in self.users if any(item in table[user] for table in lists)}

    def ctr(self, item):
        return Fraction(len(self.likers(item)), len(self.exposed(item)) or 1)

    def sample(self, source, item):
        return len(self.exposed(item) & self.likers(source))

    def r(self, source, item):
        both = len(self.likers(source) & self.likers(item))
        return Fraction(both, self.sample(source, item)) - self.ctr(item)

    def score(self, user, item):
        liked = self.stances.liked[user]
        counted = [source for source in liked if self.sample(source, item) > self.settings.theta2]
        total = sum(self.r(source, item) for source in counted)
        return float(self.ctr(item) + Fraction(self.settings.p) / len(liked) * total)


class Acf:
    def __init__(self, settings):
        self.settings, self.stable = settings, settings.rule == "stable"
        self.users, self.items = defaultdict(dict), defaultdict(dict)
        # Set when rounding decides which type is cut, so that no exact answer exists.
        self.close_call = False

    def updated(self, vector, persistence, received, rate):
        s = self.settings
        vector = {t: a * (persistence if self.stable else 1) for t, a in vector.items()}
        top, damping = max(vector.values(), default=0), 10 if self.stable else 1
        new = {t: a * math.exp((a + damping) / (top + damping) - 1) for t, a in vector.items()}
        for kind, amount in received.items():
            new[kind] = new.get(kind, 0) + s.transmission_rate * rate * amount
        ranked = sorted(new.items(), key=lambda entry: -entry[1])
        edges = [(amount, s.cutoff) for _, amount in ranked]
        edges += [(ranked[s.max_types - 1][1], a) for _, a in ranked[s.max_types :]]
        self.close_call |= any(math.isclose(a, b, rel_tol=1e-4) for a, b in edges)
        return {kind: amount for kind, amount in ranked[: s.max_types] if amount >= s.cutoff}

    def first(self, user, item, time, weight):
        if not self.stable and not self.users[user]:
            self.users[user] = {user: 1}
        offered = {user: 1} if self.stable else self.users[user]
        self.repeat(user, item, time, weight, newest=True)
        self.items[item] = self.updated(
            self.items[item], self.settings.item_persistence, offered, weight
        )

    def repeat(self, user, item, time, weight, newest):
        if newest:
            length = math.hypot(*self.items[item].values()) if self.stable else 1
            self.users[user] = self.updated(
                self.users[user],
                self.settings.user_persistence,
                self.items[item],
                weight / (length or 1),
            )

    def withdraw(self, user, item):
        self.items[item].pop(user, None)

    def forget(self, user, gone):
        self.users.pop(user, None)
        for vector in [*self.users.values(), *self.items.values()] * gone:
            vector.pop(user, None)


class Trending:
    def __init__(self, settings):
        self.settings, self.counted, self.last = settings, defaultdict(list), {}

    def first(self, user, item, time, weight):
        self.counted[user, item].append((time, weight))
        self.last[user, item] = (time, weight)

    def repeat(self, user, item, time, weight, newest):
        when, heaviest = self.last[user, item]
        if time - when >= self.settings.cooldown_hours * HOUR:
            self.first(user, item, time, weight)
        elif weight > heaviest:
            self.counted[user, item].append((when, weight - heaviest))
            self.last[user, item] = (when, weight)

    def withdraw(self, user, item):
        del self.counted[user, item]

    def forget(self, user, gone):
        pass

    def score(self, item, now):
        half_life = self.settings.half_life_hours * HOUR
        likes = [like for (_, i), found in self.counted.items() if i == item for like in found]
        return sum(weight * 0.5 ** ((now - time) / half_life) for time, weight in likes)


def cosine(one, other):
    dot = sum(amount * other.get(kind, 0) for kind, amount in one.items())
    return dot and dot / math.hypot(*one.values()) / math.hypot(*other.values())
