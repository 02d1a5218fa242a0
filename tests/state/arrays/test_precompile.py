import subprocess
import sys

SCRIPT = """
from numba.core import event
from antrail import Recommender

with event.install_recorder("numba:compile") as compiled:
    model = Recommender({"iacf.warmup": 30, "retention.days": 1})
    pairs = [{"user": user, "item": item} for user in range(20) for item in range(user % 3, 4)]
    model.learn([{**pair, "type": "rating", "value": 3, "time": 1e9} for pair in pairs])
    model.learn([{"user": 1, "item": 0, "type": "impression", "id": "x", "time": 1e9 + 9000}])
    model.save("state")
    model = Recommender.load("state")
    model.forget(0)
    for name in (None, "lcf", "acf", "iacf", "trending", "popular"):
        model.recommend_many([1] * 600, model=name)
        model.recommend_for([1], model=name, categories="a")
        model.similar(1, model=name)
        model.explain(2, 0, name)
        model.explain_similar(2, 0, name)
    model.similar_users(1), model.similarity(1, 0), model.feed(1)
    model.predict(2, 0), model.predict(2, 0, "acf")
print(sorted({one.data["dispatcher"].py_func.__name__ for _, one in compiled.buffer}))
"""


def test_nothing_is_left_to_compile_in_a_users_process(tmp_path):
    run = subprocess.run(
        [sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.stdout == "[]\n", run.stderr
