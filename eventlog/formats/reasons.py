"""An explanation's `reason` in plain words, for the command line and the dashboard."""

from typing import NamedTuple


class Wording(NamedTuple):
    """`sourced` is for a user's list where one of their items, `{source}`, is the reason.
    `for_item` is for an item's list. `plain` is for all else."""

    plain: str
    sourced: str | None = None
    for_item: str | None = None


_BECAUSE = "because of {source}"
_KINDRED = "liked by people with similar taste"

WORDINGS = {
    "trend": Wording("trending now"),
    "likes": Wording("liked by many"),
    "click_rate": Wording("often liked when shown"),
    "new_item": Wording("new, and being tried out"),
    "habits": Wording("fits this user's habits"),
    "similar_users": Wording(_KINDRED),
    "pheromones": Wording(_KINDRED, _BECAUSE, "liked by the same kind of people"),
    "co_likes": Wording(_KINDRED, _BECAUSE, "liked by the same people"),
    "follows": Wording("often chosen next", _BECAUSE),
    "embedding": Wording("close to this user's taste", _BECAUSE, "suits the same tastes"),
    "content": Wording("similar in content", "similar in content to {source}"),
    # Any other signal of a model, under its own name.
    "": Wording("mostly {reason}", _BECAUSE),
}


def in_words(reason: str, source: str | None, *, is_item_list: bool = False) -> str:
    """`source` names the first item of the explanation's `because`, if it has one."""
    plain, sourced, for_item = WORDINGS.get(reason, WORDINGS[""])
    fitting = for_item if is_item_list else source and sourced
    return (fitting or plain).format(source=source, reason=reason.replace("_", " "))
