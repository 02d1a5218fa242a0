"""ACF's opinion: how alike the user's and the item's pheromones are."""

from antrail.state.arrays.jit import Array, float32, int64, subroutine
from antrail.state.arrays.simd_math import log
from antrail.state.models.acf import similarity
from antrail.state.models.acf.model import user_vectors
from antrail.state.models.acf.update import prefetch_vector
from antrail.state.models.blend.signals.declaration import Inputs, Signals, per_like

SIGNALS = Signals(position=5, are_costly=True)
# ln(1 + c) and ln(per_like(c)), where c is the cosine in units of `_SMALL_COSINE`.
_COSINE = SIGNALS.declare("acf_cosine", "pheromones", (0.11, 0.11, 0.03, -0.02), -0.18, 0.02)
_PER_LIKE = SIGNALS.declare("acf_per_like", "pheromones", (0.05, 0.10, 0.04, 0.09), 0.13, 0.05)

_SMALL_COSINE = 0.02


@subroutine
def measure(inputs: Inputs, items: Array, rows: Array) -> None:
    tables, scratch, user = (
        inputs.request.tables,
        inputs.request.scratch.acf,
        inputs.profile.user,
    )
    pheromones = tables.models.acf
    for item in items:
        prefetch_vector(pheromones.items, item)
    users = user_vectors(pheromones, scratch, user)
    similarity.spread(users, user, scratch.by_type)
    for column, item in enumerate(items):
        cosine = similarity.cosine(scratch.by_type, pheromones.items, int64(item))
        cosine *= float32(1 / _SMALL_COSINE)
        rows[_COSINE, column] = log(float32(1) + cosine)
        rows[_PER_LIKE, column] = log(per_like(cosine, tables.history.likes[item]))
    similarity.wipe(users, user, scratch.by_type)
