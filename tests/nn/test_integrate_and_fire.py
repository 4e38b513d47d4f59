import torch
from hypothesis import example, given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pad_sequence

from slt_fairseq.nn.integrate_and_fire import gloss_embeddings, segment_ids
from support import oracles

weight = st.floats(2**-7, 1 - 2**-7, width=32)
clip = st.tuples(st.lists(weight, min_size=1, max_size=12), st.integers(1, 9))


@given(st.lists(clip, min_size=1, max_size=4))
@example([([0.25], 5)])  # one frame, which fires five times once scaled
@example([([0.125, 0.125], 1), ([0.5] * 4, 2)])  # no fire at all; a fire on the last frame
def test_the_vectorised_forms_equal_the_loops(clips):
    weights = pad_sequence([torch.tensor(values) for values, _ in clips], batch_first=True)
    counts = torch.tensor([[count] for _, count in clips])
    states = torch.randn(*weights.shape, 3, generator=torch.Generator().manual_seed(0))
    segments = segment_ids(weights)
    embeddings = gloss_embeddings(states, weights, counts, 9)
    for row, (values, count) in enumerate(clips):
        assert segments[row, : len(values)].tolist() == oracles.segments(values)
        expected = oracles.gloss_embeddings(states[row], values, count).float()
        torch.testing.assert_close(embeddings[row, :count], expected, atol=1e-5, rtol=1e-5)
        assert not embeddings[row, count:].any()


def test_a_long_sum_does_not_drift():
    weights = torch.full((1, 50_000), 0.1)
    assert segment_ids(weights)[0].tolist() == oracles.segments(weights[0].tolist())
