"""The papers' equations, written as literal loops."""

import math
from collections import defaultdict

import torch


def gloss_attention(module, x, causal=False):
    """x: (frames, width), one clip."""
    (frames, width), heads, n = x.shape, module.heads, module.window
    q, k, v = module.qkv(x).split(width, 1)
    size, rows = width // heads, []
    for t in range(frames):
        offsets, row = module.offsets(q[t]).view(heads, n), []
        length, start = (t + 1, t - n + 1) if causal else (frames, t - math.ceil(n / 2))
        for head in range(heads):
            part = slice(head * size, (head + 1) * size)
            keys, values = [], []
            for i in range(n):
                p = (start + i + offsets[head, i].double()) % length
                low = math.floor(p.item())
                f, high = (p - low).to(x.dtype), (low + 1) % length
                keys.append((1 - f) * k[low % length, part] + f * k[high, part])
                values.append((1 - f) * v[low % length, part] + f * v[high, part])
            row.append(
                (torch.stack(keys) @ q[t, part] / math.sqrt(size)).softmax(0) @ torch.stack(values)
            )
        rows.append(torch.cat(row))
    return module.out(torch.stack(rows))


def masked_attention(module, x, allowed):
    q, k, v = (
        part.view(len(x), module.heads, -1).transpose(0, 1) for part in module.qkv(x).chunk(3, 1)
    )
    scores = (q @ k.mT / math.sqrt(q.shape[-1])).masked_fill(~allowed, -math.inf)
    return module.out((scores.softmax(-1) @ v).transpose(0, 1).flatten(1))


def segments(weights):
    total, found = 0.0, []
    for weight in weights:
        found.append(math.floor(total))
        total += weight
    return found


def gloss_embeddings(states, weights, count):
    """Pour each scaled weight into buckets that hold 1 each."""
    embeddings, bucket, room = torch.zeros(count, states.shape[1], dtype=torch.float64), 0, 1.0
    for state, weight in zip(states, weights):
        left = weight * count / sum(weights)
        while left > room and bucket < count - 1:
            embeddings[bucket] += room * state
            left, bucket, room = left - room, bucket + 1, 1.0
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
