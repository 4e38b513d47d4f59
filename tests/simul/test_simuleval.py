import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from slt_fairseq import Translator
from slt_fairseq.checkpoint.writing import write_checkpoint
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.metrics import quality
from support import oracles
from support.commands import ROOT, generate, run, slt
from support.gloss_models import gloss_model

AGENT = ["simuleval", "--agent-class", "slt_fairseq.simul.SignAgent", "--no-progress-bar"]


def table(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def logged(folder, key):
    instances = (folder / "instances.log").read_text().splitlines()
    return [json.loads(instance)[key] for instance in instances]


def scores_in(folder):
    [row] = table(folder / "scores.tsv")
    return {name: float(value) for name, value in row.items()}


def rescored(folder, *flags):
    command = ["simuleval", "--user-dir", "slt_fairseq.simul", "--score-only", "--output", folder]
    names, values = run(*command, *flags).ok().strip().split("\n")[-2:]
    return dict(zip(names.split(), map(float, values.split()[1:])))


def lists_in(folder, sources, targets):
    (folder / "source.txt").write_text(sources)
    (folder / "target.txt").write_text(targets)
    return ["--source", folder / "source.txt", "--target", folder / "target.txt"]


def count_words(text):
    return len(text.split())


@pytest.fixture(params=["words", "characters", "adaptive"])
def case(request):
    """A prepared folder, a checkpoint, a policy, and what a text's length is."""
    fixture = request.getfixturevalue
    if request.param == "characters":
        return *fixture("chinese"), "waitk:1", len
    if request.param == "words":
        return fixture("data"), fixture("simulslt"), "waitk:2", count_words
    return fixture("data"), fixture("adaptive"), "adaptive:0.2", count_words


def test_every_interface_gives_the_same_text_and_the_formulas_latency(case, tmp_path):
    folder, checkpoint, policy, length = case
    flags = ["--policy", policy]
    source = ["--prepared", folder, "--output", tmp_path, "--computation-aware"]
    run(*AGENT, "--checkpoint", checkpoint, *flags, *source).ok()
    generate(folder, checkpoint, *flags, "--results-path", tmp_path).ok()

    test = PreparedFolder(folder).split("test")
    model = Translator.load(checkpoint)
    streams = [model.stream(policy=policy).replay(test.frames(n)) for n in range(len(test))]
    texts = [model.join(words) for words in streams]
    delays = [[word.time_ms for word in words] for words in streams]
    assert logged(tmp_path, "prediction") == texts
    assert (tmp_path / "test.hyp").read_text().splitlines() == texts
    assert logged(tmp_path, "delays") == delays
    assert min(map(min, delays)) < 80 * test.lengths.min()

    scores = scores_in(tmp_path)
    clips = list(zip(delays, 80 * test.lengths, map(length, test.texts)))
    lagging = [oracles.average_lagging(*clip) for clip in clips]
    proportions = [oracles.average_proportion(*clip) for clip in clips]
    by_clip = [float(row["AL"]) for row in table(tmp_path / "metrics.tsv")]
    bleu = quality.score(texts, test.texts).scores["bleu4"]
    assert scores["AL"] == pytest.approx(np.mean(lagging), abs=1e-3)
    assert scores["AP"] == pytest.approx(np.mean(proportions), abs=1e-3)
    assert by_clip == pytest.approx(lagging, abs=1e-3)
    assert scores["BLEU"] == pytest.approx(bleu, abs=1e-3)
    assert scores["AP_CA"] > scores["AP"]
    assert "ATD" not in scores

    plain = {name: value for name, value in scores.items() if not name.endswith("_CA")}
    assert rescored(tmp_path) == pytest.approx(plain)
    aware = rescored(tmp_path, "--computation-aware", "--latency-metrics", "AL")
    assert aware["AL"] == scores["AL"]
    assert aware["AL_CA"] == scores["AL_CA"]

    curve = tmp_path / "curve"
    slt("curve", checkpoint, "--prepared", folder, *flags, "--out", curve).ok()
    row, offline = table(curve / "curve.tsv")
    columns = {"BLEU-4": "BLEU", "AL": "AL", "LAAL": "LAAL", "DAL": "DAL", "AP": "AP"}
    for column, name in columns.items():
        assert float(row[column]) == pytest.approx(scores[name], abs=2e-3)
    assert offline["policy"] == "offline"
    assert (curve / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_lists_of_files_with_the_agent_file(simulslt, toy, tmp_path):
    clips = [shutil.copy(toy / "clips" / f"test-{number}.npy", tmp_path) for number in range(3)]
    lists = lists_in(tmp_path, f"{clips[0]}\ntest-1.npy\r\ntest-2.npy\n\n", "a\nb\nc\n")
    agent = ["simuleval", "--agent", ROOT / "examples" / "sign_agent.py"]
    command = [*agent, "--checkpoint", simulslt, "--waitk", 3, *lists, "--output", tmp_path]
    run(*command, "--source-segment-size", 7).ok()
    assert logged(tmp_path, "prediction") == Translator.load(simulslt).translate(clips, waitk=3)
    np.save(clips[1], np.ones((4, 3)))
    run(*command, "--no-progress-bar").refused("test-1.npy", "has 3 values a frame")
    assert not (tmp_path / "scores.tsv").exists()


def test_the_latency_of_a_gloss_model_is_counted_in_glosses(tmp_path):
    model = gloss_model(simultaneous=True)
    checkpoint = tmp_path / "model.pt"
    spec = replace(model.spec, policy="waitk:2")
    write_checkpoint(checkpoint, spec, model.network.state_dict(), base={})
    lists = lists_in(tmp_path, "A B C A\nC\n", "a b c d\nb\n")
    run(*AGENT, "--checkpoint", checkpoint, "--live", *lists, "--output", tmp_path).ok()
    results = list(model.run(["A B C A", "C"], waitk=2))
    assert logged(tmp_path, "prediction") == [result.text for result in results]
    assert logged(tmp_path, "source_length") == [4, 1]
    delays = [[word.time_ms / 1000 for word in result.words] for result in results]
    assert logged(tmp_path, "delays") == delays
    assert delays[0][0] == 2


def test_an_offline_model_and_a_lag_below_one_are_refused(gaslt, simulslt, data):
    command = [*AGENT, "--prepared", data, "--checkpoint"]
    run(*command, gaslt, "--waitk", 3).refused("simultaneous model")
    run(*command, simulslt, "--waitk", 0).refused("at least 1")
