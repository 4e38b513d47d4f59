import csv
import json
import shutil

import numpy as np
import pytest

from slt_fairseq import Translator
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.metrics import quality
from support import oracles
from support.commands import ROOT, generate, run, slt

AGENT = ["simuleval", "--agent-class", "slt_fairseq.simul.SignAgent", "--no-progress-bar"]


def table(path):
    return list(csv.DictReader(path.open(), delimiter="\t"))


def results(folder):
    instances = [json.loads(line) for line in (folder / "instances.log").open()]
    return instances, {
        name: float(value) for name, value in table(folder / "scores.tsv")[0].items()
    }


def rescored(folder, *flags):
    output = run(
        "simuleval", "--user-dir", "slt_fairseq.simul", "--score-only", "--output", folder, *flags
    ).ok()
    names, values = output.strip().split("\n")[-2:]
    return dict(zip(names.split(), map(float, values.split()[1:])))


@pytest.fixture(params=["words", "characters", "adaptive"])
def case(request):
    if request.param == "characters":
        return *request.getfixturevalue("chinese"), ["--waitk", 1], len
    model, flags = (
        ("simulslt", ["--waitk", 2])
        if request.param == "words"
        else ("adaptive", ["--policy", "adaptive:0.2"])
    )
    return (
        request.getfixturevalue("data"),
        request.getfixturevalue(model),
        flags,
        lambda text: len(text.split()),
    )


def test_every_interface_gives_the_same_text_and_the_formulas_latency(case, tmp_path):
    folder, checkpoint, flags, length = case
    run(
        *AGENT,
        "--checkpoint",
        checkpoint,
        *flags,
        "--prepared",
        folder,
        "--output",
        tmp_path,
        "--computation-aware",
    ).ok()
    generate(folder, checkpoint, *flags, "--results-path", tmp_path).ok()
    (instances, scores), test, model = (
        results(tmp_path),
        PreparedFolder(folder).split("test"),
        Translator.load(checkpoint),
    )
    streams = [
        model.stream(**{flags[0][2:]: flags[1]}).replay(test.frames(index))
        for index in range(len(test))
    ]
    texts, delays = (
        list(map(model.join, streams)),
        [[word.time_ms for word in words] for words in streams],
    )
    assert (
        [i["prediction"] for i in instances]
        == (tmp_path / "test.hyp").read_text().splitlines()
        == texts
    )
    assert [i["delays"] for i in instances] == delays and min(
        map(min, delays)
    ) < 80 * test.lengths.min()

    clips = list(zip(delays, 80 * test.lengths, map(length, test.texts)))
    lagging = [oracles.average_lagging(*clip) for clip in clips]
    assert scores["AL"] == pytest.approx(np.mean(lagging), abs=1e-3)
    assert scores["AP"] == pytest.approx(
        np.mean([oracles.average_proportion(*clip) for clip in clips]), abs=1e-3
    )
    assert [float(row["AL"]) for row in table(tmp_path / "metrics.tsv")] == pytest.approx(
        lagging, abs=1e-3
    )
    assert scores["BLEU"] == pytest.approx(
        quality.score(texts, test.texts).scores["bleu4"], abs=1e-3
    )
    assert scores["AP_CA"] > scores["AP"] and "ATD" not in scores

    plain = {name: value for name, value in scores.items() if not name.endswith("_CA")}
    assert rescored(tmp_path) == pytest.approx(plain)
    aware = rescored(tmp_path, "--computation-aware", "--latency-metrics", "AL")
    assert (aware["AL"], aware["AL_CA"]) == (scores["AL"], scores["AL_CA"])

    slt("curve", checkpoint, "--prepared", folder, *flags, "--out", tmp_path).ok()
    row, offline = table(tmp_path / "curve.tsv")
    names = {"BLEU-4": "BLEU", "AL": "AL", "LAAL": "LAAL", "DAL": "DAL", "AP": "AP"}
    assert [float(row[name]) for name in names] == pytest.approx(
        [scores[name] for name in names.values()], abs=2e-3
    )
    assert offline["policy"] == "offline" and (tmp_path / "curve.png").read_bytes().startswith(
        b"\x89PNG"
    )


def test_lists_of_files_with_the_agent_file(simulslt, toy, tmp_path):
    clips = [shutil.copy(toy / "clips" / f"test-{number}.npy", tmp_path) for number in range(3)]
    (tmp_path / "source.txt").write_text(f"{clips[0]}\ntest-1.npy\r\ntest-2.npy\n\n")
    (tmp_path / "target.txt").write_text("a\nb\nc\n")
    command = [
        "simuleval",
        "--agent",
        ROOT / "examples" / "sign_agent.py",
        "--checkpoint",
        simulslt,
        "--waitk",
        3,
    ]
    command += [
        "--source",
        tmp_path / "source.txt",
        "--target",
        tmp_path / "target.txt",
        "--output",
        tmp_path,
    ]
    run(*command, "--source-segment-size", 7).ok()
    assert [i["prediction"] for i in results(tmp_path)[0]] == Translator.load(simulslt).translate(
        clips, waitk=3
    )
    np.save(clips[1], np.ones((4, 3)))
    run(*command, "--no-progress-bar").refused("test-1.npy has 3 values a frame")


def test_an_offline_model_and_a_lag_below_one_are_refused(gaslt, simulslt, data):
    run(*AGENT, "--checkpoint", gaslt, "--waitk", 3, "--prepared", data).refused(
        "simultaneous model"
    )
    run(*AGENT, "--checkpoint", simulslt, "--waitk", 0, "--prepared", data).refused("at least 1")
