"""Each logged term against its equation, worked out a clip at a time, and the papers' weights."""

import math
from itertools import combinations

import pytest
import torch
import torch.nn.functional as F

from slt_fairseq.criterions.prefix_distillation import random_prefixes
from slt_fairseq.nn.attention import Sight
from slt_fairseq.nn.embedding import add_positions
from slt_fairseq.nn.network import Encoding
from slt_fairseq.text.symbols import BOS
from support import networks, oracles, steps
from support.steps import GLOSSES, LENGTHS, TEXTS, WAITK

CLIPS = networks.clips(LENGTHS)


def encodings(network):
    for clip in CLIPS:
        yield network.encode(torch.from_numpy(clip), networks.layout(len(clip)), WAITK)


def log_probs(network, encoding, text, horizons=None):
    """horizons: how many steps each token sees, in place of the encoding's own."""
    previous = torch.tensor([BOS, *text[:-1]])
    layout = networks.layout(len(text))
    if horizons is None:
        return network.logits(encoding, previous, layout).log_softmax(-1)
    source = network.decoder.project(encoding.memory, encoding.layout)
    states = network.decoder(previous, layout, source, Sight(torch.tensor([horizons])))
    return network.decoder.output(states).log_softmax(-1)


def smoothed(rows, text):
    return -sum(0.6 * row[token] + 0.4 * row.mean() for row, token in zip(rows, text))


def translation_loss(network, texts=TEXTS):
    pairs = zip(encodings(network), texts)
    return sum(smoothed(log_probs(network, encoding, text), text) for encoding, text in pairs)


def ctc_loss(network, label_lists):
    total = 0
    for encoding, labels in zip(encodings(network), label_lists):
        if labels:
            probs = network.ctc(encoding.states).double().softmax(-1)
            likelihood = oracles.ctc_likelihood(probs.tolist(), labels)
            total -= math.log(likelihood) / len(labels) if likelihood else 0
    return total


def boundary_loss(network):
    total = 0
    for encoding, glosses in zip(encodings(network), GLOSSES):
        if not glosses:
            continue
        weights = encoding.weights[0].tolist()
        x = oracles.gloss_embeddings(encoding.states, weights, len(glosses)).float()
        layout = networks.layout(len(glosses))
        sight = Sight.causal(layout)
        if network.config.gloss_decoder == "bidirectional":
            x = add_positions(x, layout.positions)
            sight = Sight()
        logits = network.gloss_decoder.output(network.gloss_decoder.stack(x, layout, sight))
        total += F.cross_entropy(logits, torch.tensor(glosses), reduction="sum")
        total += (sum(weights) - len(glosses)) ** 2
    return total


def divergence(teacher_rows, student_rows):
    return (teacher_rows.exp() * (teacher_rows - student_rows)).sum()


def assert_terms(loss, log, expected):
    """expected: each term's weight and value."""
    assert {key for key in log if key.endswith("_loss")} == {f"{name}_loss" for name in expected}
    for name, (_, value) in expected.items():
        assert float(log[f"{name}_loss"]) == pytest.approx(float(value), rel=1e-4), name
    total = sum(weight * float(value) for weight, value in expected.values())
    assert float(loss) == pytest.approx(total, rel=1e-5)


@torch.no_grad()
@pytest.mark.parametrize(
    ("head", "labels", "skipped"),
    [("auto", GLOSSES, 2), ("text", [text[:-1] for text in TEXTS], 1)],
)
def test_the_offline_loss(head, labels, skipped):
    network = networks.translator(ctc_head=head).network
    batch = steps.sample(CLIPS)
    means = [encoding.states.mean(0) for encoding in encodings(network)]
    sentences = batch["sentence_embeddings"]
    gaps = []
    for i, j in combinations(range(len(CLIPS)), 2):
        wanted = F.cosine_similarity(sentences[i], sentences[j], 0)
        gaps.append((F.cosine_similarity(means[i], means[j], 0) - wanted) ** 2)
    expected = {
        "translation": (1, translation_loss(network)),
        "kt": (3, len(CLIPS) * sum(gaps) / len(gaps)),
        "ctc": (10, ctc_loss(network, labels)),
    }
    loss, log = steps.loss_and_log("label_smoothed_kt", network, batch, kt_weight=3)
    assert_terms(loss, log, expected)
    assert log["ctc_skipped"] == skipped


@torch.no_grad()
@pytest.mark.parametrize("gloss_decoder", ["causal", "bidirectional"])
def test_simulslts_loss(gloss_decoder):
    network = networks.translator(simultaneous=True, gloss_decoder=gloss_decoder).network
    teacher = networks.translator(seed=1).network
    by_token = 0
    for ours, theirs, text in zip(encodings(network), encodings(teacher), TEXTS):
        by_token += divergence(log_probs(teacher, theirs, text), log_probs(network, ours, text))
    teacher_texts = TEXTS[::-1]
    batch = steps.sample(CLIPS)
    batch["teacher_text"] = steps.sample(CLIPS, teacher_texts)["text"]
    expected = {
        "ctc": (10, ctc_loss(network, GLOSSES)),
        "boundary": (1, boundary_loss(network)),
        "translation": (0.6, translation_loss(network)),
        "distill": (0.4, (by_token + translation_loss(network, teacher_texts)) / 2),
    }
    loss, log = steps.loss_and_log("ctc_distillation", network, batch, teacher, distill="both")
    assert_terms(loss, log, expected)


@torch.no_grad()
def test_the_loss_on_prefixes():
    settings = {"change_head": True, "ctc_head": "none", "segments": "static", "segment_ms": 200}
    network = networks.translator(simultaneous=True, **settings).network
    teacher = networks.translator(seed=1).network
    network.change_head.change.weight.zero_()
    foreseen = network.change_head.change.bias.sigmoid()
    torch.manual_seed(5)
    draws = torch.rand(2, len(CLIPS)).T.tolist()
    totals = dict.fromkeys(["translation", "prefix", "change", "distill"], 0)
    for ours, theirs, text, draw in zip(encodings(network), encodings(teacher), TEXTS, draws):
        horizons = oracles.prefix_horizons(ours.segments[0].tolist(), len(text), *draw)
        whole = log_probs(network, ours, text, [ours.layout.rows])
        prefix = log_probs(network, ours, text, horizons)
        target = log_probs(teacher, theirs, text)
        change = 1 - F.cosine_similarity(whole.exp(), prefix.exp())
        totals["translation"] += smoothed(whole, text)
        totals["prefix"] += smoothed(prefix, text)
        totals["change"] -= (change * foreseen.log() + (1 - change) * (1 - foreseen).log()).sum()
        totals["distill"] += divergence(target, whole) + divergence(target, prefix)
    weights = {"translation": 0.3, "prefix": 0.3, "change": 0.5, "distill": 0.2}
    batch = steps.sample(CLIPS)
    torch.manual_seed(5)
    loss, log = steps.loss_and_log("prefix_distillation", network, batch, teacher)
    assert_terms(loss, log, {name: (weights[name], totals[name]) for name in weights})


def test_validation_takes_the_middle_prefixes():
    layout = networks.layout(10)
    segments = torch.tensor([[0, 0, 0, 1, 2, 2, 3, 3, 3, 4]])
    encoding = Encoding(layout, None, None, segments)
    sight = random_prefixes(encoding, networks.layout(4), training=False)
    assert sight.horizon.tolist() == [[4, 6, 9, 10]]  # 2, 3, 4 and 5 of the five segments


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("label_smoothed_kt", {"sentence_pooling": "attention_mean"}),
        ("label_smoothed_kt", {"sentence_pooling": "layer_max", "ctc_head": "auto"}),
        ("ctc_distillation", {"simultaneous": True, "sentence_pooling": "attention_max"}),
    ],
    ids=str,
)
def test_every_weight_gets_a_gradient_as_distributed_training_needs(name, settings):
    network = networks.translator(**settings).network.train()
    batch = steps.sample(CLIPS, glosses=[[]] * len(CLIPS))
    loss, _ = steps.loss_and_log(name, network, batch, kt_weight=0)
    loss.backward()
    assert [name for name, weight in network.named_parameters() if weight.grad is None] == []
