"""Events, and what each has to become at every door."""

from datetime import UTC, datetime
from typing import NamedTuple

from antrail.eventlog.formats.batch import Kind

SETTINGS = {"events.types": {"ping": "ignore", "4": "dislike"}, "events.weights": {"purchase": 3}}
SECONDS = 1_706_735_100
TIME = SECONDS * 10**6
UI = {"user": "u", "item": "i"}
OTHER_UI = {"userId": "u", "itemId": "i"}


class Refused(NamedTuple):
    """Part of what a live sender is told, and of what a file's owner is if that differs."""

    reason: str
    label: str = ""


class Asked(NamedTuple):
    """A file stops with this question, and a live event is refused with it."""

    doubt: str


def row(kind, **columns):
    return {"kind": Kind[kind.upper()], **UI} | columns


def like(**columns):
    return [row("like", **columns)]


def entry(**columns):
    return [row("item", user=None, type="item", **columns)]


def page(*clicks, **columns):
    shown = [row("impression", item=item, **columns) for item in "ab"]
    return shown + [row("like", item=item, **columns) for item in clicks]


PURCHASE = {"type": "purchase", "weight": 3}
NOT_A_NUMBER = Refused("finite number", "a rating that is not a number")

NAMES = [
    (UI, like()),
    ({"userId": "u", "movieId": "i"}, like()),
    ({"Customer ID": "u", "StockCode": "i", "note": "gift"}, like()),
    ({"user": "u", "title": "Tea"}, like(item="Tea")),
    ({"user": "u", "title": "Home", "items": ["i"]}, like()),
    ({"user": "u"}, Refused("item is missing", "as the item")),
    (UI | {"userId": "u"}, like()),
    (UI | {"user": None, "userId": "v"}, like(user="v")),
    (UI | {"userId": "v"}, Asked("could each be the user")),
    (UI | {"time": SECONDS, "timestamp": SECONDS + 9}, Asked("could each be the time")),
    (UI | {"type": "like", "event_type": "dislike"}, Asked("could each be the type")),
    (UI | {"type": "rating", "value": 4, "stars": 2}, Asked("could each be the value")),
    (UI | {"type": "play", "value": 30, "stars": 2}, like(type="play")),
    ({"user": "u", "items": None, "shown": ["a"]}, Asked("could each be the items")),
    (UI | {"type": "movie", "event_type": "play"}, like(type="play")),
    (UI | {"items": ["a", "b"]}, Asked("has both")),
    (UI | {"user": "", "anonymousId": "x1"}, like(user="x1")),
    (UI | {"user": None, "user_pseudo_id": "1001.50010"}, like(user="1001.50010")),
    (UI | {"session_id": "s"}, like()),
    (UI | {"liked": 0}, Asked("could be the event's flag")),
    (UI | {"My Rating": 1}, Asked("could be the event's rating")),
    (UI | {"qty_ordered": -1}, Asked("could be the event's quantity")),
    (OTHER_UI | {"what": "dislike"}, Asked("could be the event's type")),
    (OTHER_UI | {"joined": "2024-01-31"}, Asked("could be the event's time")),
    (UI | {"": "2024-01-31"}, Asked("could be the event's time")),
    (OTHER_UI | {"label": "promo"}, Asked("does not hold clicks")),
    (OTHER_UI | {"sku": "k"}, Asked("could each be the item")),
]

SHOWN = {"user": "u", "items": ["a", "b"], "type": "impression"}

# Beside the format's own names, a field counts only by its name.
EXTRAS = [
    *[
        (UI | extra, like())
        for extra in [
            {"birthday": "1990-01-01", "release_date": "1999-03-31", "version": "1.2.10"},
            {"updated_at": "2024-01-31T10:00:00Z", "expires_ts": SECONDS, "order_ref": 20240131},
            {"exp_month": 4, "exp_year": 2027},
            {"signup_year": 2020, "signup_month": 1, "signup_day": 3},
            {"viewed_on": "mobile", "watch_time": 35},
            {"page": "cart", "source": "share", "name": "Order", "page_type": "dislike"},
            {"x": 4, "y": 0, "position": 0, "recommended": True, "in_cart": False},
            {"imdb_rating": 7.9, "rate": 1.5, "max_quantity": 0, "price": 9.5},
            {"context": {"time": "2024-01-31", "type": "dislike"}},
            *({"label": caption} for caption in ("promo", "", None, 7, ["new"])),
            {"sku": "k", "product": "Trail shoes", "content": "text", "customer_id": 7},
            {"session_id": "s", "session": 4, "_id": "x"},
            {"liked": True, "qty_ordered": 2, "activity": "view"},
            {"clicked": 1, "score": 0.83},
        ]
    ],
    (UI | {"clicked": 0, "score": 0.83}, [row("impression")]),
    (UI | {"value": 4, "score": 0.83}, [row("rating", value=4)]),
    (UI | {"Label": 0}, [row("impression")]),
    (UI | {"user": None, "visitor_id": "v"}, like(user="v")),
    (UI | {"user": None, "guest_id": "g", "cookie_id": "c"}, Asked("could each be the anonymous")),
    (UI | {"type": "click", "purchased": False}, like(type="click")),
    (UI | {"type": "like", "liked": False}, Asked("could be the event's flag")),
    (UI | {"type": "impression", "liked": True}, Asked("could be the event's flag")),
    (UI | {"activity": "dislike"}, Asked("could be the event's type")),
    (SHOWN | {"label": "Top picks", "app": "ios"}, page(type="impression")),
    *[({"user": "u", "items": ["a", "b"], "Label": b}, page("b")) for b in ([False, True], "b")],
    (
        {"type": "item", "item": "i", "sku": "k", "categories": ["a"], "category": "b"},
        entry(categories=["a"]),
    ),
]

KINDS = [
    (UI | {"event_type": "Dislike"}, [row("dislike", type="dislike")]),
    (UI | {"action": "Add to Cart"}, like(type="addtocart")),
    (UI | {"type": "click", "action": "hero_banner"}, like(type="click")),
    (UI | {"type": "click", "action": "hide_post"}, Refused("unknown type 'hide_post'")),
    (UI | {"type": 4}, [row("dislike", type="4")]),
    (UI | {"type": "ping", "seen": "2024-01-31"}, []),
    (UI | {"type": "poke"}, Refused("unknown type 'poke'")),
    (UI | {"type": ""}, Refused("type is blank", "no type")),
    (UI | {"rating": 1}, [row("rating", value=1)]),
    (UI | {"value": 2.5}, [row("rating", value=2.5)]),
    (UI | {"stars": "4,5", "type": ""}, [row("rating", value=4.5)]),
    (UI | {"type": "rate", "score": 0}, [row("rating", value=0, type="rate")]),
    (UI | {"type": "purchase", "value": 79.5}, like(**PURCHASE)),
    (UI | {"rating": "good"}, NOT_A_NUMBER),
    (UI | {"rating": None}, NOT_A_NUMBER),
    (UI | {"rating": True}, NOT_A_NUMBER),
    (UI | {"clicked": 0}, [row("impression")]),
    (UI | {"was_clicked": True}, like()),
    (UI | {"type": "impression", "clicked": "yes"}, like()),
    (UI | {"type": "purchase", "clicked": 0}, like(**PURCHASE)),
    (UI | {"rating": 2, "clicked": 0}, [row("rating", value=2)]),
    (UI | {"clicked": "maybe"}, Refused("clicked is not 0 or 1")),
    (UI | {"type": "view", "clicked": False}, Asked("is a like, but 'clicked' is 0")),
    (UI | {"type": "purchase", "quantity": 2}, like(**PURCHASE)),
    *[(UI | {"type": "purchase", "qty": n}, [row("dislike")]) for n in (-2, "(2)", "-1,200.5")],
    (UI | {"quantity": "3-"}, [row("dislike")]),
    (UI | {"type": "return", "quantity": 1}, [row("dislike", type="return")]),
    (UI | {"type": "Refund"}, [row("dislike", type="refund")]),
    (UI | {"type": "unlike", "quantity": -1}, [row("unlike", type="unlike")]),
    (UI | {"quantity": 0}, Refused("quantity is zero", "a quantity of zero")),
    (UI | {"quantity": "some"}, Refused("quantity is not", "a quantity that is not")),
    (
        {"userId": "9,876", "event_type": "forget", "asked_on": "2024-01-31", "time": TIME},
        [row("forget", user="9876", item=None, type="forget", time=TIME)],
    ),
]

TIMES = [
    *[
        (UI | {name: spelling}, like(time=TIME))
        for name, spelling in [
            ("timestamp", SECONDS),
            ("ts", str(SECONDS * 1000)),
            ("time", float(SECONDS)),
            ("created_at", "2024-01-31T22:05:00+01:00"),
            ("time", "31.01.2024 21:05"),
            ("InvoiceDate", "1/31/24 9:05 PM"),
            ("time", "Wed, 31 Jan 2024 21:05:00 GMT"),
            ("time", 20240131210500),
            ("viewed_at", "2024-01-31T21:05:00Z"),
            ("event_ts", SECONDS),
        ]
    ],
    (UI | {"date": "2024-01-31", "time": "21:05"}, like(time=TIME)),
    (UI | {"time": "2024-01-31T21:05:00Z", "timestamp": SECONDS}, like(time=TIME)),
    (UI | {"viewed_at": SECONDS, "bought_at": SECONDS + 9}, Asked("could each be the time")),
    (UI | {"event_date": 20240131, "event_timestamp": TIME}, like(time=TIME)),
    (UI | {"year": 2024, "month": 1, "day": 31, "hour": 21, "minute": 5}, like(time=TIME)),
    *[(UI | {"timestamp": nothing}, like()) for nothing in (0, "", None)],
    (UI | {"time": "1/2/2024"}, Asked("can be read in two ways")),
    (UI | {"date": 240110}, Asked("is not written as 20240131")),
    (UI | {"timestamp": "soon"}, Refused("time is neither", "an unreadable time")),
    (UI | {"timestamp": "2999-01-01"}, Refused("future")),
]

IDS = [
    *[
        (UI | {"user": user}, like(user="17850"))
        for user in (17850, 17850.0, "17,850", "1.785E+04")
    ],
    ({"user": " Jose\u0301 ", "item": "1.10"}, like(user="José", item="1.10")),
    ({"user": 2**63 - 1, "item": "007"}, like(user=str(2**63 - 1), item="007")),
    *[(UI | {"user": user}, Refused("user is missing", "no user")) for user in ("", " ", "null")],
    (UI | {"item": "i" * 513}, Refused("item is longer than 512", "an id of over 512")),
    (UI | {"item": "9.78123E+12"}, Asked("rounded number")),
    (UI | {"user": 2.0**60}, Asked("rounded number")),
    (UI | {"id": "e1", "note": "x"}, like(id="e1")),
    (UI | {"ID": 12.0}, like(id="12")),
    (UI | {"id": ""}, like()),
    (UI | {"id": "e" * 513}, Refused("id is longer than 512", "an id of over 512")),
    (UI | {"id": "1.2E+15"}, Asked("rounded number")),
]

LISTS = [
    (
        {"user": "u", "items": ["a", "2.0"], "type": "purchase", "id": "o"},
        like(item="a", id="o", **PURCHASE) + like(item="2", id="o\x1f1", **PURCHASE),
    ),
    ({"user": "u", "items": "a|b", "type": "impression"}, page(type="impression")),
    ({"user": "u", "items": []}, []),
    ({"user": "u", "shown": ["a", "b"]}, page()),
    ({"user": "u", "shown": ["a", "b"], "clicked": ["b"]}, page("b")),
    ({"user": "u", "items": ["a", "b"], "clicked": [True, False]}, page("a")),
    ({"user": "u", "items": ["a", "b"], "clicked": None}, page()),
    (
        {"user": "u", "impressions": "n1-0 n2-1"},
        [row("impression", item="n1"), row("impression", item="n2"), row("like", item="n2")],
    ),
    (UI | {"IMPRESSION": "a|b", "type": "purchase"}, page() + like(**PURCHASE)),
    ({"user": "u", "shown": ["a", "b"], "clicked": 1}, Asked("does not say what was clicked")),
    ({"user": "u", "items": "Red Mug"}, Asked("could be one item or several")),
]

NESTED = [
    ({"user": {"id": "u", "plan": "free"}, "product": {"id": "i"}}, like()),
    (UI | {"properties": {"rating": 1, "id": "x"}}, [row("rating", value=1)]),
    (UI | {"properties": '{"quantity": -1}'}, [row("dislike")]),
    (
        {"type": "track", "event": "Product Added", "userId": None, "anonymousId": "x2"}
        | {"timestamp": SECONDS, "properties": {"product_id": "i", "sku": "k", "name": "Cap"}},
        like(user="x2", type="productadded", time=TIME),
    ),
    (
        {"user": "u", "event": "purchase"}
        | {"ecommerce": {"items": [{"item_id": "a", "qty": 1}, {"item_id": "b", "qty": -1}]}},
        [row("like", item="a", **PURCHASE), row("dislike", item="b")],
    ),
    ({"event": "ranking", "user": "u", "items": [{"id": "a"}, {"id": "b"}]}, page(type="ranking")),
    (UI | {"event": "interaction", "type": "click", "ranking": "r1"}, like(type="click")),
    (
        {"user": "u", "items": [{"id": "a", "time": SECONDS}]},
        Refused("a time or a type of its own"),
    ),
]

CATALOGUE = [
    (
        {"type": "item", "item": "i", "title": "Tea", "categories": ["a", "b"], "available": True},
        entry(title="Tea", categories=["a", "b"], available=True),
    ),
    (
        {"event": "item", "sku": "i", "name": " The\u0301 ", "category": "a|b", "in_stock": "no"},
        entry(title="Thé", categories=["a", "b"], available=False),
    ),
    (
        {"event": "item", "id": "c", "item": "i", "fields": [{"name": "title", "value": "Tea"}]},
        entry(title="Tea", id="c"),
    ),
    ({"type": "item", "item": "i", "title": "", "restocked": "2024-01-31"}, entry()),
    ({"type": "item", "title": "Tea"}, Refused("item is missing", "no item")),
    ({"type": "item", "item": "i", "in_stock": "soon"}, Refused("available is not yes or no")),
    ({"type": "item", "item": "i", "title": "t" * 1001}, Refused("too long", "a title of over")),
]

ITEM = {"type": "item", "item": "i"}
TEA = ITEM | {"title": "Tea"}
NO_DATE = Refused("published is neither a date", "an unreadable date of publication")
NO_VECTOR = Refused("not a list of finite numbers")


def midnight(*day):
    return int(datetime(*day, tzinfo=UTC).timestamp()) * 10**6


CONTENT = [
    (
        ITEM | {"text": 'Light,\r\n"deep" tread ', "published": SECONDS, "vector": [0.1, -2.0]},
        entry(text='Light,\n"deep" tread', published=TIME, vector=[0.1, -2]),
    ),
    (
        TEA | {"Description": "The\u0301", "releaseDate": "31.01.2024 21:05", "embedding": [1, 2]},
        entry(title="Tea", text="Thé", published=TIME, vector=[1, 2]),
    ),
    (
        ITEM | {"properties": {"overview": "Hot", "published_at": 1995, "embedding": [0.5, 1.5]}},
        entry(text="Hot", published=midnight(1995, 1, 1), vector=[0.5, 1.5]),
    ),
    (ITEM | {"description": "Tea", "summary": "Hot"}, entry(title="Tea", text="Hot")),
    (TEA | {"plot": "Hot", "overview": "Wet", "text": "Own"}, entry(title="Tea", text="Own")),
    (ITEM | {"published_at": 1996, "publishedAt": 1995}, entry(published=midnight(1995, 1, 1))),
    (ITEM | {"text": "", "published": None, "vector": []}, entry()),
    (ITEM | {"text": "N/A", "published": 0, "vector": ""}, entry()),
    (ITEM | {"published": "2099-01-02T01:00:00+01:00"}, entry(published=midnight(2099, 1, 2))),
    (ITEM | {"published": "8/25/1939"}, entry(published=midnight(1939, 8, 25))),
    (ITEM | {"published": "1970"}, entry(published=0)),
    (ITEM | {"published": "01/02/2024"}, Asked("can be read in two ways")),
    (ITEM | {"published": "01/02/1924"}, Asked("01/02/1924 can be read in two ways")),
    *[(ITEM | {"published": date}, NO_DATE) for date in ("soon", True, 1, "2024-02-30")],
    (TEA | {"release_date": "TBA"}, entry(title="Tea")),
    (TEA | {"release_date": "01/02/2024"}, entry(title="Tea")),
    (ITEM | {"text": "é" * 20_000}, entry(text="é" * 20_000)),
    (ITEM | {"text": "t" * 20_001}, Refused("over 20000 characters")),
    (TEA | {"overview": "t" * 20_001}, entry(title="Tea", text="t" * 20_000)),
    (ITEM | {"vector": "0,5; -1e3"}, entry(vector=[0.5, -1000])),
    (ITEM | {"vector": [0.5] * 4096}, entry(vector=[0.5] * 4096)),
    (ITEM | {"vector": [0.5] * 4097}, Refused("over 4096 numbers")),
    *[
        (ITEM | {"embedding": vector}, NO_VECTOR)
        for vector in ([1.0, None], [1.0, 1e39], [True, False], ["a"], [[1.0]], "1 nan", 7)
    ],
    (UI | {"text": "t" * 20_001, "published": "soon", "vector": ["a"]}, like()),
]

CASES = NAMES + EXTRAS + KINDS + TIMES + IDS + LISTS + NESTED + CATALOGUE + CONTENT
