"""The papers' equations, written as literal loops."""

import math
from collections import defaultdict

import torch


def gloss_attention(module, x, causal=False):
    """x: (frames, width), one clip."""
    n = module.window
    q, k, v = _heads(module, x)
    rows = []
    for t in range(len(x)):
        offsets = module.offsets(q[:, t].flatten()).view(module.heads, n)
        length = t + 1 if causal else len(x)
        start = t - n + 1 if causal else t - math.ceil(n / 2)
        row = []
        for head in range(module.heads):
            places = [(start + i + offsets[head, i].double()) % length for i in range(n)]
            keys = torch.stack([_interpolate(k[head, :length], place) for place in places])
            values = torch.stack([_interpolate(v[head, :length], place) for place in places])
            scores = keys @ q[head, t] / math.sqrt(q.shape[-1])
            row.append(scores.softmax(0) @ values)
        rows.append(torch.cat(row))
    return module.out(torch.stack(rows))


def _heads(module, x):
    """Queries, keys and values, each (heads, frames, head width)."""
    return module.qkv(x).view(len(x), 3, module.heads, -1).permute(1, 2, 0, 3)


def _interpolate(rows, place):
    low = math.floor(place.item())
    fraction = (place - low).to(rows.dtype)
    return (1 - fraction) * rows[low % len(rows)] + fraction * rows[(low + 1) % len(rows)]


def masked_attention(module, x, allowed):
    q, k, v = _heads(module, x)
    scores = (q @ k.mT / math.sqrt(q.shape[-1])).masked_fill(~allowed, -math.inf)
    return module.out((scores.softmax(-1) @ v).transpose(0, 1).flatten(1))


def segments(weights):
    total = 0.0
    found = []
    for weight in weights:
        found.append(math.floor(total))
        total += weight
    return found


def gloss_embeddings(states, weights, count):
    """Pour each scaled weight into buckets that hold 1 each."""
    embeddings = torch.zeros(count, states.shape[1], dtype=torch.float64)
    bucket = 0
    room = 1.0
    for state, weight in zip(states, weights):
        left = weight * count / sum(weights)
        while left > room and bucket < count - 1:
            embeddings[bucket] += room * state
            left -= room
            bucket += 1
            room = 1.0
        embeddings[bucket] += left * state
        room -= left
    return embeddings


def average_lagging(delays, duration, reference_length):
    last = next((i for i, delay in enumerate(delays) if delay >= duration), len(delays) - 1)
    return sum(delays[i] - i * duration / reference_length for i in range(last + 1)) / (last + 1)


def average_proportion(delays, duration, reference_length):
    return sum(delays) / (duration * reference_length)


def ctc_likelihood(probs, labels):
    """The summed probability of all paths that spell `labels`. Symbol 0 is the blank."""
    paths = {((), 0): 1.0}  # by what they have spelled, and their last symbol
    for row in probs:
        longer = defaultdict(float)
        for (spelled, last), probability in paths.items():
            for symbol, share in enumerate(row):
                text = spelled if symbol in (0, last) else (*spelled, symbol)
                if list(text) == labels[: len(text)]:
                    longer[text, symbol] += probability * share
        paths = longer
    return sum(probability for (text, _), probability in paths.items() if list(text) == labels)


def prefix_horizons(segments, tokens, start_draw, slope_draw):
    """How many steps each token sees. segments: each step's. The draws are from 0 to 1."""
    horizons = []
    for token in range(tokens):
        share = (-0.1 + 0.7 * start_draw) + (0.4 + slope_draw) * token / tokens
        seen = max(1, math.ceil(share * (segments[-1] + 1)))
        horizons.append(sum(segment < seen for segment in segments))
    return horizons
