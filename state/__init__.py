"""The models, as a pure function of the events applied and the settings.

`engine` is the way in. Below it, from the bottom up: `arrays` has the tools for compiled code, `core`
what every model shares, `scoring` the interface of a model, `models` the models, `live` the state in
memory, `learning` what changes it and `queries` what reads it. `storage` saves an engine.
"""
