"""Ant Collaborative Filtering (Wang, Liao, Wu and Wu)."""

from antrail.state.models.acf.model import Acf

MODEL = Acf()
