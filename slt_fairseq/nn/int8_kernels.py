"""The loops around int8's matrix products, compiled by Numba on first use and kept on disk.

Each row's result is summed in an order that depends on that row alone, to the last bit.
"""

from functools import partial

import numpy as np

from slt_fairseq.common.errors import require_extra

numba = require_extra("numba", "int8")

ZERO = 128  # oneDNN wants unsigned inputs, so they are shifted by this
LARGEST = 127
TINY = 1e-30
_WITHOUT_SIGN = 0x7FFFFFFF

# With its types given, a loop is compiled once, and so cannot differ with its arrays' strides.
_compiled = partial(numba.njit, cache=True, nogil=True, error_model="numpy")


@_compiled("(float32[:, ::1],)")
def quantise(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(rows, width) float32 → its shifted bytes, and each row's scale."""
    rows, width = x.shape
    bits = x.view(np.int32)  # sizes compare as their bits do, and integers are vectorised
    shifted = np.empty((rows, width), np.uint8)
    scales = np.empty(rows, np.float32)
    for row in range(rows):
        largest = np.int32(0)
        for column in range(width):
            largest = max(largest, np.int32(bits[row, column] & _WITHOUT_SIGN))
        size = float(np.int32(largest).view(np.float32))
        scales[row] = max(size, TINY) / LARGEST
        factor = np.float32(1) / scales[row]
        for column in range(width):
            # The cast rounds down, hence the half.
            shifted[row, column] = np.int32(x[row, column] * factor + np.float32(ZERO + 0.5))
    return shifted, scales


@_compiled("(float32[:, ::1], float32[::1], float32[::1])")
def rescale(products: np.ndarray, scales: np.ndarray, bias: np.ndarray) -> None:
    """Multiply each row by its scale and add the bias, in place."""
    rows, width = products.shape
    for row in range(rows):
        scale = scales[row]
        for column in range(width):
            products[row, column] = products[row, column] * scale + bias[column]


def attention(q: np.ndarray, k: np.ndarray, v: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """`dense_attention` for a few queries, which never reads a key that is hidden from them.

    q: (batch, heads, queries, width). k, v: (batch, heads, keys, width).
    visible: (batch, queries, keys). Returns (batch, queries, heads, width).
    """
    weights = _scores(q, k, visible)
    np.exp(weights, out=weights)
    return _means(weights, v)


@_compiled(
    "(float32[:, :, :, :], float32[:, :, :, :], boolean[:, :, ::1])",
    fastmath={"reassoc", "contract"},
)
def _scores(q: np.ndarray, k: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """Each query's scores, less the largest of them."""
    batch, heads, count, width = q.shape
    scale = np.float32(width**-0.5)
    scores = np.full((batch, heads, count, k.shape[2]), -np.inf, np.float32)
    for clip, head in np.ndindex(batch, heads):
        queries = np.ascontiguousarray(q[clip, head])
        keys = np.ascontiguousarray(k[clip, head])
        for query in range(count):
            largest = np.float32(-np.inf)
            for key in range(len(keys)):
                if not visible[clip, query, key]:
                    continue
                product = np.float32(0)
                for column in range(width):
                    product += queries[query, column] * keys[key, column]
                scores[clip, head, query, key] = product * scale
                largest = max(largest, product * scale)
            for key in range(len(keys)):
                scores[clip, head, query, key] -= largest
    return scores


@_compiled("(float32[:, :, :, ::1], float32[:, :, :, :])", fastmath={"contract"})
def _means(weights: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The weighted means of the values."""
    batch, heads, count, _ = weights.shape
    width = v.shape[3]
    means = np.empty((batch, count, heads, width), np.float32)
    sums = np.empty(width, np.float32)
    for clip, head in np.ndindex(batch, heads):
        values = np.ascontiguousarray(v[clip, head])
        for query in range(count):
            sums[:] = 0
            total = np.float32(0)
            for key in range(len(values)):
                weight = weights[clip, head, query, key]
                if weight == 0:
                    continue
                total += weight
                for column in range(width):
                    sums[column] += weight * values[key, column]
            for column in range(width):
                means[clip, query, head, column] = sums[column] / total
    return means
