"""Item vectors that are learned online, so that what is liked together lies together."""

from antrail.state.models.embedding.model import Embedding

MODEL = Embedding()
