"""The default model: it picks `candidates`, measures `signals` and mixes them by `weights`."""

from antrail.state.models.blend.model import Blend

MODEL = Blend()
