"""Says how many of a replay's ratings are likes, which depends on the scale."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from antrail.eventlog.formats.batch import Kind
from antrail.producers.files.reader import EventFiles
from antrail.producers.files.summary import counted
from antrail.state.arrays.hashing import hash_texts
from antrail.state.core.rating_scale import lowest_like, scale_of
from antrail.state.core.settings import LARGEST_RATING

_RATINGS_FOR_THE_SCALE = 1 << 20


def rating_lines(
    files: EventFiles, scale: tuple[float, float] | None, bar: float | None = None
) -> Iterator[str]:
    """`bar` is a state's lowest like. Without it, the files' own ratings decide."""
    if not files.summary.kinds[Kind.RATING]:
        return
    bar = _own_bar(files, scale) if bar is None else bar
    lowest, highest = scale or (-LARGEST_RATING, LARGEST_RATING)
    likes = dislikes = 0
    for ratings in _ratings(files):
        values = ratings["value"].to_numpy()
        likes += int(np.count_nonzero((values >= bar) & (values <= highest)))
        dislikes += int(np.count_nonzero((values >= lowest) & (values < bar)))
    advice = "" if scale else ". If that is wrong, set rating.scale"
    yield (
        f"Ratings: {counted(likes, 'like')} at {bar:g} or more, and"
        f" {counted(dislikes, 'dislike')} below it{advice}"
    )


def _ratings(files: EventFiles) -> Iterator[pa.RecordBatch]:
    for batch in files.batches(fingerprints=False):
        yield batch.select(["user", "value"]).filter(batch["kind"].to_numpy() == Kind.RATING)


def _own_bar(files: EventFiles, scale: tuple[float, float] | None) -> float:
    first: list[pa.RecordBatch] = []
    for ratings in _ratings(files):
        first.append(ratings)
        if sum(map(len, first)) >= _RATINGS_FOR_THE_SCALE:
            break
    users, values = pa.concat_batches(first).columns
    return lowest_like(scale_of(hash_texts(users), values.to_numpy()), scale)
