"""The roles that columns and fields play, and the names that they usually go by."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import dropwhile

from antrail.eventlog.formats.batch import CATALOGUE_FIELDS, CONTENT_FIELDS

MAX_DEPTH = 4
# Objects that hold more of an event's fields. `properties.rating` is a name of the rating.
CONTAINERS = frozenset(
    {"properties", "eventproperties", "props", "params", "eventparams", "parameters"}
    | {"attributes", "data", "payload", "fields", "ecommerce"}
)

# Words for an event, and for what a user did. Names made of them plainly speak of the event itself.
EVENT_WORDS = (
    "event|action|activity|interaction|feedback|order|purchase|sale|transaction|invoice|review"
    "|rating|view|click|play|watch|listen|like|visit|impression"
)
_DEEDS = (
    "liked|loved|clicked|tapped|purchased|bought|ordered|converted|watched|viewed|played|listened"
)
_MOMENT = "(time|timestamp|ts|date|datetime|epoch)(utc|ms|millis|iso)?"
_PLAIN_NAMES = {
    "time": f"when|({EVENT_WORDS}|utc|unix)?{_MOMENT}|({_DEEDS}|seen|shown|read|rated|reviewed"
    f"|visited|occurred|happened|logged|recorded|created)(at|on|{_MOMENT})?",
    "type": f"(user|{EVENT_WORDS})?(activity|action|event|kind|verb|operation)(type|name)?"
    "|feedback",
    "value": "(my|user|customer|review|given)?(rating|stars)(value|given)?|(my|review)score|vote",
    "quantity": f"({EVENT_WORDS}|{_DEEDS}|item|line)?(quantity|qty|units)({_DEEDS}|sold)?",
    "clicked": f"(is|was|has|did)?({_DEEDS}|like|purchase|conversion|engaged|interacted|accepted"
    "|thumbsup|positive|relevant|outcome|reward|feedback)",
}

_LONG_NAME = 200
_SEPARATORS = re.compile(r":(token|float)(_seq)?\s*$|\(utc\)|[\W_]+")


class Roles:
    """Each role has tiers of names, the surest first. Each `required` group needs one field.
    Fields that are equally fit for a role have to agree, unless the role `takes_first`."""

    def __init__(
        self,
        tiers: Mapping[str, Sequence[str]],
        required: Sequence[Sequence[str]],
        option: str,
        takes_first: Sequence[str] = (),
    ) -> None:
        self.names = tuple(tiers)
        self.required = required
        self.option = option
        self.takes_first = takes_first
        self._tiers: dict[str, dict[str, int]] = {}
        for role in tiers:
            for tier, names in enumerate(tiers[role]):
                for name in names.split():
                    self._tiers.setdefault(name, {})[role] = tier

    def tiers(self, name: str) -> Mapping[str, int]:
        """The roles that a field of this name may have, with the name's tier in each."""
        leaf = leaf_name(name)
        # A nested `id` is that of something else.
        return {} if leaf == "id" and is_nested(name) else self._tiers.get(leaf, {})


def plain(name: str) -> str:
    """`User ID`, `userId` and RecBole's `user_id:token` are all `userid`."""
    name = name.casefold()
    return name if name.isalnum() else _SEPARATORS.sub("", name)


def leaf_name(name: str) -> str:
    """The plain name without the containers that it is in."""
    return (_remembered_leaf if len(name) < _LONG_NAME else _leaf)(name)


def _leaf(name: str) -> str:
    return plain(_without_containers(name) if "." in name else name)


_remembered_leaf = lru_cache(4096)(_leaf)


def names_shown_items(name: str) -> bool:
    """Whether a list of this name holds what was shown, and not what the event is about."""
    return name != "items" and leaf_name(name) in _SHOWN.split()


def plainly_says(name: str, role: str) -> bool:
    """Whether a name that is no usual one can only mean this role, as `viewed_at` and `liked` do.
    `release_date` and `imdb_rating` are about something other than the event."""
    return bool(re.fullmatch(_PLAIN_NAMES[role], leaf_name(name)))


def is_nested(name: str) -> bool:
    return _without_containers(name) != name


def _without_containers(name: str) -> str:
    *path, leaf = name.split(".", MAX_DEPTH)
    return ".".join([*dropwhile(lambda part: plain(part) in CONTAINERS, path), leaf])


def _ids(nouns: str) -> str:
    endings = ("", "id", "key", "uuid", "no", "number")
    return " ".join(
        f"id{noun} " + " ".join(noun + end for end in endings) for noun in nouns.split()
    )


_ITEM_IDS = (
    _ids("item movie product content article video song track book game news post recipe anime")
    + " iid"
)
ITEM_CODES = "stockcode itemcode productcode sku skuid asin isbn"
_OTHER_ITEM_IDS = _ids("artist business app offer ad listing course venue film") + " parentasin"
TITLES = "title itemname productname itemtitle producttitle movietitle booktitle gametitle"
_SHOWN = "impression impressions shown shownitems itemsshown slate displayed articleidsinview"
_CLICKS = (
    "click clicks clicked isclick isclicked clk clickeditems clickeditem clickeditemid"
    " itemsclicked clickedids articleidsclicked wasclicked hasclicked didclick clickflag"
)
_RATINGS = "rating ratings stars starrating bookrating userrating overall"
_QUANTITIES = "quantity qty"
_VISITORS = "anonymousid anonid guestid cookieid"
_SESSIONS = "sessionid session"

EVENT_ROLES = Roles(
    {
        "user": (
            _ids("user visitor person customer member reviewer buyer shopper") + " uid",
            _ids("client account profile reader viewer player") + " username userpseudoid",
            _VISITORS,
            _SESSIONS,
        ),
        # Stands in for a blank user.
        "anonymous": (_VISITORS, "userpseudoid", "visitorid", _SESSIONS),
        "item": (f"{_ITEM_IDS} {ITEM_CODES}", _OTHER_ITEM_IDS, TITLES),
        "items": (f"items itemids itemlist products productids {_SHOWN}",),
        "clicked": (_CLICKS, "label"),
        "type": (
            "eventtype feedbacktype actiontype interactiontype behaviortype behaviourtype",
            "event eventname action interaction behavior behaviour",
            "type",
        ),
        "value": (_RATINGS, "score value eventvalue"),
        "quantity": (_QUANTITIES,),
        "time": (
            "timestamp time ts datetime eventtime eventtimestamp eventdatetime occurredat"
            " unixtime unixtimestamp unixreviewtime invoicedate",
            "createdat created timems timestampms ordertime clicktime impressiontime",
        ),
        "date": ("date eventdate orderdate purchasedate transactiondate reviewdate tdat",),
        # `split_times` finds these by their names' endings and their values.
        **dict.fromkeys(("year", "month", "day", "hour", "minute", "second"), ()),
        "id": ("id",),
    },
    required=(("user",), ("item", "items")),
    option="--columns",
)

# The objects in a list of items. A `score` or a `value` there is a ranker's or a price.
ENTRY_ROLES = Roles(
    {
        "item": (_ITEM_IDS, "id", ITEM_CODES, _OTHER_ITEM_IDS, TITLES),
        "clicked": (_CLICKS,),
        "value": (_RATINGS,),
        "quantity": (_QUANTITIES,),
    },
    required=(("item",),),
    option="--columns",
)

CATALOGUE_ROLES = Roles(
    {
        "item": (f"{_ITEM_IDS} {ITEM_CODES}", _OTHER_ITEM_IDS, "id"),
        "title": (TITLES, "name", "description"),
        "categories": (
            "categories category genres genre",
            "itemcategory productcategory",
            "tags labels class",
        ),
        "available": ("available isavailable availability instock",),
        # Roles are given out in this order, so `description` is the text only beside a title.
        "text": (
            "text",
            "description itemdescription productdescription longdescription",
            "overview synopsis plot abstract",
            "summary shortdescription",
            "body bodyhtml",
        ),
        "published": (
            "published",
            "publishedat publishedon publisheddate publishedtime publishdate publishtime"
            " datepublished publicationdate pubdate",
            "releasedate releasedat released launchdate",
            "releaseyear publicationyear yearofpublication yearpublished",
            "year",
        ),
        "vector": ("vector", "embedding embeddings itemembedding itemvector"),
    },
    required=(("item",), CATALOGUE_FIELDS),
    option="--item-columns",
    takes_first=CONTENT_FIELDS,
)
