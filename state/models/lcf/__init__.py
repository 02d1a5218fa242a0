"""Local Collaborative Filtering (Shen and Wu)."""

from antrail.state.models.lcf.model import Lcf

MODEL = Lcf()
