"""The models. Each module or package here is one: `live.registry` finds its `MODEL`.

`popular.py` is the smallest, and `scoring/model.py` says what a model can do.
"""
