"""SASRec's network (Kang and McAuley, ICDM 2018) in JAX, trained by full cross-entropy."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

LAYERS = 2
WIDTH = 64
LENGTH = 50
DROPOUT = 0.3
_STARTING_SPREAD = 0.05
_MASKED = -1e9

Weights = dict[str, jax.Array]


class Batch(NamedTuple):
    """Rows of `LENGTH` tokens. A row holds several users, and `positions` restarts at each."""

    inputs: np.ndarray
    positions: np.ndarray
    targets: np.ndarray
    importance: np.ndarray


class Network(NamedTuple):
    """The weights, with Adam's two running moments and its count of steps."""

    weights: Weights
    mean: Weights
    square: Weights
    steps: jax.Array


def new_network(random: np.random.Generator) -> Network:
    """It has no tokens until it is `grown`."""
    shapes = {"tokens": (0, WIDTH), "biases": (0,), "positions": (LENGTH, WIDTH)}
    for layer in range(LAYERS):
        shapes[f"attend{layer}"] = (WIDTH, 3 * WIDTH)
        shapes |= {f"{name}{layer}": (WIDTH, WIDTH) for name in ("mix", "hidden", "out")}
    weights = {name: _drawn(random, shape) for name, shape in shapes.items()}
    weights["gain"] = jnp.ones(WIDTH)
    zeros = jax.tree.map(jnp.zeros_like, weights)
    return Network(weights, zeros, zeros, jnp.int32(0))


def grown(network: Network, more: int, random: np.random.Generator) -> Network:
    """With room for `more` tokens."""

    def extended(arrays: Weights, tokens: jax.Array) -> Weights:
        added = {"tokens": tokens, "biases": jnp.zeros(more)}
        return arrays | {name: jnp.concatenate([arrays[name], added[name]]) for name in added}

    zeros = jnp.zeros((more, WIDTH))
    weights = extended(network.weights, _drawn(random, zeros.shape))
    moments = extended(network.mean, zeros), extended(network.square, zeros)
    return Network(weights, *moments, network.steps)


@jax.jit
def trained(network: Network, batch: Batch, known: int, rate: float) -> Network:
    """After one step of Adam. Only the first `known` tokens can be answers."""
    steps = network.steps + 1
    key = jax.random.key(steps)
    slopes = jax.grad(lambda w: _loss(w, batch, known, key) / (batch.importance.sum() + 1))(
        network.weights
    )
    mean = jax.tree.map(lambda old, slope: 0.9 * old + 0.1 * slope, network.mean, slopes)
    square = jax.tree.map(lambda old, slope: 0.98 * old + 0.02 * slope**2, network.square, slopes)
    size = rate * jnp.sqrt(1 - 0.98**steps) / (1 - 0.9**steps)
    weights = jax.tree.map(
        lambda w, m, s: w - size * m / (jnp.sqrt(s) + 1e-8), network.weights, mean, square
    )
    return Network(weights, mean, square, steps)


@jax.jit
def encode(weights: Weights, inputs: np.ndarray, positions: np.ndarray) -> jax.Array:
    """A vector for each place, whose product with a token's is that token's score to come next."""
    return _encode(weights, inputs, positions, None)


def _loss(weights: Weights, batch: Batch, known: int, key: jax.Array) -> jax.Array:
    states = _encode(weights, batch.inputs, batch.positions, key).reshape(-1, WIDTH)
    tokens, targets = weights["tokens"], batch.targets.ravel()
    biases = jnp.where(jnp.arange(len(tokens)) < known, weights["biases"], _MASKED)
    right = (states * tokens[targets]).sum(axis=1) + biases[targets]
    return (jax.nn.logsumexp(states @ tokens.T + biases, axis=1) - right) @ batch.importance.ravel()


def _encode(
    weights: Weights, inputs: np.ndarray, positions: np.ndarray, key: jax.Array | None
) -> jax.Array:
    shape = (2 * LAYERS + 1, *inputs.shape, WIDTH)
    kept = (
        jnp.ones(shape[0])
        if key is None
        else jax.random.bernoulli(key, 1 - DROPOUT, shape) / (1 - DROPOUT)
    )
    back = jnp.arange(LENGTH)[:, None] - jnp.arange(LENGTH)
    is_visible = (back >= 0) & (back <= positions[:, :, None])
    states = _normal(weights["tokens"][inputs] + weights["positions"][positions]) * kept[-1]
    for layer in range(LAYERS):
        queries, keys, values = jnp.split(_normal(states) @ weights[f"attend{layer}"], 3, axis=-1)
        matches = jnp.where(is_visible, queries @ keys.mT / WIDTH**0.5, _MASKED)
        states += jax.nn.softmax(matches) @ values @ weights[f"mix{layer}"] * kept[2 * layer]
        hidden = jax.nn.relu(_normal(states) @ weights[f"hidden{layer}"])
        states += hidden @ weights[f"out{layer}"] * kept[2 * layer + 1]
    return _normal(states) * weights["gain"]


def _normal(states: jax.Array) -> jax.Array:
    return jax.nn.standardize(states, axis=-1)


def _drawn(random: np.random.Generator, shape: tuple[int, ...]) -> jax.Array:
    return jnp.asarray(random.normal(0, _STARTING_SPREAD, shape), jnp.float32)
