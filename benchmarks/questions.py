"""Every question that antrail answers, asked one at a time in Python, over HTTP and by command.

The HTTP server is a whole service, which publishes every list of its state meanwhile.
"""

import json
from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from antrail import Recommender
from benchmarks import http_load, markdown
from benchmarks.commands import command_seconds, serve
from benchmarks.measure import in_own_process, seconds
from benchmarks.states import State, Subject, chosen_states


class Question(NamedTuple):
    """In a route or a command, braces name a field of `Subject`. None: it has no such form."""

    ask: Callable[[Recommender, Subject], object]
    route: str | None
    command: str


USER_LIST = "/v1/users/{user}/recommendations"
VISITOR_LIST = "/v1/recommendations"


def explained(model: Recommender, subject: Subject) -> object:
    return model.explain(subject.user, model.recommend(subject.user)[0].item)


def by_model(name: str) -> Question:
    return Question(
        lambda model, one: model.recommend(one.user, model=name),
        f"{USER_LIST}?model={name}",
        f"recommend {{user}} --model {name}",
    )


QUESTIONS = {
    "A user's list": Question(lambda m, s: m.recommend(s.user), USER_LIST, "recommend {user}"),
    "In a category": Question(
        lambda m, s: m.recommend(s.user, categories=s.category),
        USER_LIST + "?category={category}",
        "recommend {user} --category {category}",
    ),
    "Explained": Question(explained, USER_LIST + "?explain=true", "recommend {user} --explain"),
    **{f"By `{name}`": by_model(name) for name in ("lcf", "acf", "iacf")},
    "A visitor's list": Question(
        lambda m, s: m.recommend_for(s.liked), VISITOR_LIST, "recommend --item {item}"
    ),
    "An item's list": Question(
        lambda m, s: m.similar(s.item), "/v1/items/{item}/similar", "similar {item}"
    ),
    "Trending": Question(lambda m, _: m.trending(), "/v1/trending", "trending"),
    "A feed": Question(lambda m, s: m.feed(s.user), "/v1/users/{user}/feed", "feed {user}"),
    "Similar users": Question(
        lambda m, s: m.similar_users(s.user), "/v1/users/{user}/similar", "similar --user {user}"
    ),
    "A similarity": Question(
        lambda m, s: m.similarity(s.user, s.item), None, "similarity {user} {item}"
    ),
    "A rating": Question(
        lambda m, s: m.predict(s.user, s.item),
        "/v1/users/{user}/ratings/{item}",
        "predict {user} {item}",
    ),
    "A rating by `acf`": Question(
        lambda m, s: m.predict(s.user, s.item, "acf"),
        "/v1/users/{user}/ratings/{item}?model=acf",
        "predict {user} {item} --model acf",
    ),
}


def answerable(state: State) -> dict[str, Question]:
    lacking = ["predict"] * (not state.is_rated) + ["--category"] * (not state.subjects[0].category)
    return {
        label: question
        for label, question in QUESTIONS.items()
        if not any(word in question.command for word in lacking)
    }


def spread(times: list[float]) -> str:
    median, p99 = 1000 * np.percentile(times, [50, 99])
    return f"{median:.2f} / {p99:.2f}"


def in_python(state: State) -> dict[str, str]:
    model = Recommender.load(state.folder)
    return {
        label: spread([seconds(question.ask, model, one) for one in state.subjects])
        for label, question in answerable(state).items()
    }


def by_command(state: State) -> dict[str, str]:
    fields, times = state.subjects[0]._asdict(), {}
    for label, question in answerable(state).items():
        words = [word.format(**fields) for word in question.command.split()]
        times[label] = f"{command_seconds(1, *words, '--state', state.folder):.1f}"
    return times


def request(route: str, subject: Subject) -> bytes:
    if route == VISITOR_LIST:
        return http_load.post(route, json.dumps({"items": subject.liked}).encode())
    fields = {name: quote(str(value), safe="") for name, value in subject._asdict().items()}
    return http_load.get(route.format(**fields))


def over_http(state: State) -> dict[str, str]:
    with serve(state.folder) as port:
        return {
            label: spread(
                http_load.in_turn(port, list(map(partial(request, route), state.subjects)))
            )
            for label, (_, route, _) in answerable(state).items()
            if route
        }


def main() -> None:
    tables: dict[str, dict[str, dict[str, str]]] = {}
    for state in chosen_states(__doc__):
        for title, times in (
            ("Python, median / p99 in ms", in_own_process(in_python, state)),
            ("Command, s", by_command(state)),
            ("HTTP, median / p99 in ms", over_http(state)),
        ):
            tables.setdefault(title, {})[state.name] = times
    for title, columns in tables.items():
        print(markdown.by_columns(title, list(QUESTIONS), columns), end="\n\n")


if __name__ == "__main__":
    main()
