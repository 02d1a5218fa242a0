"""Prints lists for people to read."""

from antrail.eventlog.common.escaping import printable
from antrail.eventlog.formats.lists import RankedList
from antrail.eventlog.formats.reasons import in_words
from antrail.state.queries.explainer import Evidence, Explanation
from antrail.state.queries.ranked_lists import ExplainedEntry


def label(item: str, title: str | None) -> str:
    return printable(f"{title} ({item})" if title else item)


def print_list(ranked: RankedList, first_rank: int = 1, reasons: bool = False) -> None:
    """One line an item. Where the score is LCF's r, its sample size and expected error follow."""
    for rank, entry in enumerate(ranked.items, first_rank):
        explained = entry if isinstance(entry, ExplainedEntry) else ExplainedEntry(entry.item, 0)
        line = f"{rank:>3}  {entry.score:>9.4g}  {label(entry.item, explained.title)}"
        explanation = explained.explanation
        if (
            explanation
            and ranked.kind == "item"
            and explanation.model == "lcf"
            and explanation.because
        ):
            line += f"  [{_sample(explanation.because[0])}]"
        elif explanation and explanation.model != ranked.model:
            line += f"  [{explanation.model}]"
        print(line)
        if explanation and reasons:
            _print_reason(explanation, is_item_list=ranked.kind == "item")


def _sample(evidence: Evidence) -> str:
    return f"sample {evidence.sample:,}, error ±{evidence.error:.3f}"


def _print_reason(explanation: Explanation, *, is_item_list: bool) -> None:
    """The reason in words, and below it the figures."""
    indent = " " * 18
    sources = [label(evidence.item, evidence.title) for evidence in explanation.because]
    first = next(iter(sources), None)
    print(indent + in_words(explanation.reason, first, is_item_list=is_item_list))
    for source, evidence in zip(sources, explanation.because, strict=True):
        print(f"{indent}  with {source}: r {evidence.r:.3f}, {_sample(evidence)}")
    signals = sorted(explanation.signals.items(), key=lambda signal: -signal[1])
    if figures := [f"{name.replace('_', ' ')} {value:.3g}" for name, value in signals]:
        print(f"{indent}  {', '.join(figures)}")
