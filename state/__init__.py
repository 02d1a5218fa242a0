"""The models, as a pure function of the events applied and the settings.

`engine` is the way in, and `storage` saves one. Below it, from the bottom up:

- `arrays`: tools for compiled code
- `core`: what every model shares, such as the histories
- `scoring`: the interface of a model
- `models` and `ratings`: the models, and rating prediction
- `live`: the state in memory
- `learning` and `queries`: what changes the state, and what reads it
"""
