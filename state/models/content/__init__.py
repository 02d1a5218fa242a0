"""Items that are alike in what the catalogue says of them, whether or not anyone likes them."""

from antrail.state.models.content.model import ContentModel

MODEL = ContentModel()
