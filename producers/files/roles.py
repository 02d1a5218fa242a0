"""The roles that columns play, and the names that they usually go by."""

import re
from collections.abc import Mapping
from typing import NamedTuple


class Roles(NamedTuple):
    """Each role has tiers of names, the surest first. Each `required` group needs one column."""

    names: Mapping[str, tuple[frozenset[str], ...]]
    required: tuple[tuple[str, ...], ...]
    option: str


def plain(name: str) -> str:
    """`User ID`, `userId` and RecBole's `user_id:token` are all `userid`."""
    return re.sub(r":(token|float)(_seq)?\s*$|\(utc\)|[\W_]+", "", name.casefold())


def _ids(nouns: str) -> str:
    endings = ("", "id", "key", "uuid", "no", "number")
    return " ".join(
        f"id{noun} " + " ".join(noun + end for end in endings) for noun in nouns.split()
    )


def _tiers(*tiers: str) -> tuple[frozenset[str], ...]:
    return tuple(frozenset(tier.split()) for tier in tiers)


_ITEM_IDS = (
    _ids("item movie product content article video song track book game news post recipe anime")
    + " iid stockcode itemcode productcode sku skuid asin isbn"
)
_OTHER_ITEM_IDS = _ids("artist business app offer ad listing course venue film") + " parentasin"
_TITLES = "title itemname productname itemtitle producttitle movietitle booktitle gametitle"
SHOWN = "impression impressions shown shownitems itemsshown slate displayed articleidsinview"

EVENT_ROLES = Roles(
    {
        "user": _tiers(
            _ids("user visitor person customer member reviewer buyer shopper") + " uid",
            _ids("client account profile reader viewer player") + " username userpseudoid",
            "sessionid session anonymousid",
        ),
        "item": _tiers(_ITEM_IDS, _OTHER_ITEM_IDS, _TITLES),
        "items": _tiers(f"items itemids itemlist products productids {SHOWN}"),
        "clicked": _tiers(
            "click clicks clicked isclick isclicked clk clickeditems clickeditem clickeditemid"
            " itemsclicked clickedids articleidsclicked",
            "label",
        ),
        "type": _tiers(
            "eventtype feedbacktype actiontype interactiontype behaviortype behaviourtype",
            "event eventname action interaction behavior behaviour",
            "type",
        ),
        "value": _tiers(
            "rating ratings stars starrating bookrating userrating overall",
            "score value eventvalue",
        ),
        "quantity": _tiers("quantity qty"),
        "time": _tiers(
            "timestamp time ts datetime eventtime eventtimestamp eventdatetime occurredat"
            " unixtime unixtimestamp unixreviewtime invoicedate",
            "createdat created timems timestampms ordertime clicktime impressiontime",
        ),
        "date": _tiers("date eventdate orderdate purchasedate transactiondate reviewdate tdat"),
    },
    required=(("user",), ("item", "items")),
    option="--columns",
)

CATALOGUE_ROLES = Roles(
    {
        "item": _tiers(_ITEM_IDS, _OTHER_ITEM_IDS, "id"),
        "title": _tiers(_TITLES, "name", "description"),
        "categories": _tiers("categories category genres genre", "tags labels class"),
        "available": _tiers("available isavailable availability instock"),
    },
    required=(("item",), ("title", "categories", "available")),
    option="--item-columns",
)
