"""Plain readings of the formulas, for the kernels to be held to."""

import math
from collections import defaultdict
from fractions import Fraction

HOUR = 3_600_000_000


class Stances:
    """What each event means for a user's pairs. Tells the listener of each
    step. Dicts keep their order, oldest first."""

    def __init__(self, settings, listener):
        self.lcf, self.listener = settings.lcf, listener
        self.liked, self.declined, self.shown, self.rated = (defaultdict(dict) for _ in range(4))
        self.midpoint = sum(settings.rating.scale) / 2
        self.users, self.forgotten, self.clock = set(), {}, 0
        # For declined pairs.
        self.disliked, self.last_liked = {}, {}

    def apply(self, event):
        kind, user, item, time = (event.get(name) for name in ("type", "user", "item", "time"))
        if kind == "forget":
            return self.forget(user, time)
        if kind == "item" or time < self.forgotten.get(user, -math.inf):
            return None
        self.clock = max(self.clock, time)
        if user not in self.users:
            self.users.add(user)
            self.listener.join(user)
        if kind == "rating":
            self.rate(user, item, time)
            kind = "dislike" if event["value"] < self.midpoint else "like"
        if kind == "like":
            return self.like(user, item, time, event.get("weight", 1))
        if kind == "impression":
            return self.show(user, item, time)
        return self.decline(user, item, time, kind == "dislike")

    def rate(self, user, item, time):
        rated = self.rated[user]
        if time >= rated.get(item, time):
            rated.pop(item, None)
            rated[item] = time
            if len(rated) > self.lcf.window:
                del rated[next(iter(rated))]

    def like(self, user, item, time, weight):
        liked = self.liked[user]
        self.listener.note(user, time)
        if item in liked:
            self.listener.repeat(user, item, time, weight, newest=time >= liked[item])
            if time >= liked[item]:
                del liked[item]
                liked[item] = time
        elif time >= self.declined[user].get(item, -math.inf):
            self.drop_decline(user, item)
            self.shown[user].pop(item, None)
            liked[item] = time
            self.listener.first(user, item, time, weight)
            if len(liked) > self.lcf.window:
                self.withdraw(user, next(iter(liked)))
        else:
            self.last_liked[user, item] = max(time, self.last_liked.get((user, item), time))

    def withdraw(self, user, item):
        del self.liked[user][item]
        self.listener.withdraw(user, item)

    def decline(self, user, item, time, disliked):
        if item in self.liked[user]:
            if time < self.liked[user][item]:
                return
            self.last_liked[user, item] = self.liked[user][item]
            self.withdraw(user, item)
        self.shown[user].pop(item, None)
        declined = self.declined[user]
        declined[item] = max(time, declined.pop(item, time))
        if disliked:
            self.disliked[user, item] = max(time, self.disliked.get((user, item), time))
        if len(declined) > self.lcf.window:
            unliked = [other for other in declined if not self.dislikes(user, other)]
            self.drop_decline(user, (unliked or list(declined))[0])

    def dislikes(self, user, item):
        return self.disliked.get((user, item), -1) >= self.last_liked.get((user, item), 0)

    def drop_decline(self, user, item):
        self.declined[user].pop(item, None)
        self.disliked.pop((user, item), None)
        self.last_liked.pop((user, item), None)

    def show(self, user, item, time):
        shown = self.shown[user]
        if item not in self.liked[user] and item not in self.declined[user]:
            shown[item] = max(time, shown.pop(item, time))
            if len(shown) > self.lcf.impression_window:
                del shown[next(iter(shown))]

    def forget(self, user, time):
        self.forgotten[user] = max(time, self.clock + 1, self.forgotten.get(user, time))
        for item in list(self.liked[user]):
            self.withdraw(user, item)
        for item in list(self.declined[user]):
            self.drop_decline(user, item)
        self.shown[user], self.rated[user] = {}, {}
        self.users.discard(user)
        self.listener.forget(user)


class Lcf:
    def __init__(self, stances):
        self.stances, self.settings, self.users = stances, stances.lcf, stances.users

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

    def join(self, user):
        pass

    def note(self, user, time):
        pass

    def forget(self, user):
        self.users.pop(user, None)
        for vector in [*self.users.values(), *self.items.values()]:
            vector.pop(user, None)


class Trending:
    def __init__(self, settings):
        self.half_life = settings.half_life_hours * HOUR
        self.cooldown = settings.cooldown_hours * HOUR
        self.now = self.confirmed = self.joined = self.allowance = 0
        self.witness = None
        # Each account's newest time, by its number.
        self.reached = {}
        self.accounts, self.counted, self.newest = {}, {}, {}

    def join(self, user):
        self.joined += 1
        self.accounts[user] = {"number": self.joined, "since": self.now, "burst": 0, "last": None}

    def note(self, user, time):
        account = self.accounts[user]
        claimed = max(self.reached.values(), default=0)
        self.reached[account["number"]] = max(time, self.reached.get(account["number"], 0))
        confirmed = [0, 0, *sorted(self.reached.values())][-2]
        if confirmed > self.confirmed:
            left = self.allowance if self.witness is account else HOUR
            passed = min(confirmed - self.confirmed, left) if self.confirmed else 0
            self.now, self.allowance, self.witness = self.now + passed, left - passed, account
        self.allowance = min(self.allowance + max(time - claimed, 0), HOUR)
        self.confirmed = confirmed
        moment = self.moment(time)
        last = moment if account["last"] is None else account["last"]
        account["burst"] = account["burst"] * 0.5 ** (max(moment - last, 0) / HOUR) + 1
        account["last"] = max(moment, last)

    def moment(self, time):
        return self.now - max(self.confirmed - time, 0)

    def count(self, user, item, moment, weight):
        account = self.accounts[user]
        others = sum(pair[0] == user and pair[1] != item for pair in self.counted)
        has_stayed = self.now - account["since"] > HOUR or self.joined - account["number"] >= 10
        share = (1 if has_stayed and others >= 2 else 0.5) * min(5 / account["burst"], 1)
        # The moments of the item's newest like, and of the newest by another account.
        number, newest, before = self.newest.get(item, (None, None, None))
        other = before if number == account["number"] else newest
        if newest is None or moment >= newest:
            self.newest[item] = account["number"], moment, other
        if self.joined <= 10:
            share, other = 1, None
        dated = moment if other is None else min(other, moment)
        self.counted[user, item] = moment, weight, (dated, weight * share)

    def first(self, user, item, time, weight):
        self.count(user, item, self.moment(time), weight)

    def repeat(self, user, item, time, weight, newest):
        moment, (when, old, _) = self.moment(time), self.counted[user, item]
        is_due = moment - when >= self.cooldown
        if weight > old or (is_due and weight >= old * 0.5 ** ((moment - when) / self.half_life)):
            self.withdraw(user, item)
            self.count(user, item, max(moment, when), weight)

    def withdraw(self, user, item):
        del self.counted[user, item]
        if not any(liked == item for _, liked in self.counted):
            del self.newest[item]

    def forget(self, user):
        pass

    def score(self, item):
        likes = [like[2] for (_, liked), like in self.counted.items() if liked == item]
        return sum(amount * 0.5 ** ((self.now - at) / self.half_life) for at, amount in likes)


def cosine(one, other):
    dot = sum(amount * other.get(kind, 0) for kind, amount in one.items())
    return dot and dot / math.hypot(*one.values()) / math.hypot(*other.values())
