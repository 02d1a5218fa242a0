"""What is being liked now, and what no longer is."""

from antrail.state.models.trending.model import Trending

MODEL = Trending()
