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


def role_of(name: str) -> str | None:
    """The role that a column of events usually has under this name."""
    return _ROLE_OF_NAME.get(plain(name))


def names_outcome(name: str) -> bool:
    """Whether a flag of this name may say if the user took to the item, as `liked` does."""
    return bool(_OUTCOME.search(plain(name)) and not _NO_OUTCOME.search(plain(name)))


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
            " itemsclicked clickedids articleidsclicked wasclicked hasclicked didclick clickflag",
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

_ROLE_OF_NAME = {
    name: role for role, tiers in EVENT_ROLES.names.items() for tier in tiers for name in tier
}
_OUTCOME = re.compile(
    "click|like|love|purchas|bought|buy|conver[ts]|watch|viewed|played|listened|engage|interact"
    "|accept|recommend|favou?rite|thumb|voted|selected|chosen|opened|tapped|booked|installed|cart"
    "|positive|relevan|reward|outcome|respon[sd]|feedback|success|label"
    "|^(is|was|has|did)?(y|target|read|view|play|ordered|saved|shared)$"
)
_NO_OUTCOME = re.compile("(dis|un)like|(id|count|number|position|rank|order)$")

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
