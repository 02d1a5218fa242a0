"""The titles and genres that come with the public logs."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from antrail.eventlog.formats.batch import EVENT_SCHEMA, Kind, event_batch

_NO_GENRES = ("", "(no genres listed)")


def load(name: str, log: Path) -> pa.Table:
    """Catalogue rows with no time for the log at this path. Some logs have none."""
    if name == "movielens-small":
        films = pd.read_csv(log.with_name("movies.csv"), dtype=str)
        return _films(films.to_numpy().tolist())
    if name == "movietweetings":
        lines = log.with_name("movies.dat").read_text("utf-8").strip().split("\n")
        return _films([line.split("::") for line in lines])
    return _products(log) if name == "online-retail" else EVENT_SCHEMA.empty_table()


def _films(rows: list[list[str]]) -> pa.Table:
    items, titles, genres = zip(*rows, strict=True)
    categories = [[] if text in _NO_GENRES else text.split("|") for text in genres]
    kinds = [Kind.ITEM] * len(rows)
    return pa.table(event_batch(kind=kinds, item=items, title=titles, categories=categories))


def _products(folder: Path) -> pa.Table:
    columns = ["StockCode", "Description", "CustomerID"]
    days = (pd.read_csv(day, usecols=columns, dtype=str) for day in sorted(folder.glob("*.csv.gz")))
    # Rows without a customer have notes such as "damaged" in place of a description.
    sold = pd.concat(days).dropna().drop_duplicates("StockCode")
    titles = [" ".join(text.split()) for text in sold["Description"]]
    kinds = [Kind.ITEM] * len(sold)
    return pa.table(event_batch(kind=kinds, item=sold["StockCode"].tolist(), title=titles))
