import json
import shutil
import stat
from pathlib import Path
from types import SimpleNamespace

import pytest

from slt_fairseq import Translator
from slt_fairseq.checkpoint.seen_sentences import record_sentences
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.evaluation import prepared_split, tuning
from slt_fairseq.evaluation.trials import Setting
from slt_fairseq.metrics.quality import quick_scores
from support.commands import slt

REFERENCES = [f"w{number} a b c d" for number in range(100)]


class ScriptedModel:
    """Stands for an `Evaluation`. `faults(setting)` says how many sentences get a wrong word."""

    indices = range(len(REFERENCES))
    references = REFERENCES
    warning = None

    def __init__(self, faults, seen=(), simultaneous=False, policy=None, glosses=None):
        self.faults = faults
        spec = SimpleNamespace(
            search=Setting,
            corpus=SimpleNamespace(features=SimpleNamespace(glosses=glosses)),
            simultaneous=simultaneous,
            policy=policy,
            can_decode_jointly=True,
            seen_sentences=record_sentences(seen),
        )
        network = SimpleNamespace(change_head=None)
        self.translator = SimpleNamespace(spec=spec, network=network, stream=dict, plan=dict)

    def at_most(self, count):
        return self

    def texts(self, setting):
        count = self.faults(setting)
        return ["x a b c d"] * count + REFERENCES[count:]

    def translations(self, searches):
        return [self.texts(search) for search in searches]

    def run(self, **setting):
        lags = {"LAAL": 1000 * int(setting["policy"][-1])}
        return SimpleNamespace(texts=self.texts(Setting(**setting)), lags=lambda references: lags)


def chosen(faults, **model):
    return tuning.choose_setting(ScriptedModel(faults, **model)).setting


@pytest.mark.parametrize(
    ("glosses", "asked", "its_faults", "chosen"),
    [
        (("A",), None, 9, 128),
        (("A",), None, 10, 0),
        (("A",), 0, 9, 0),
        (None, None, 9, 0),
        (None, 32, 9, 32),
    ],
)
def test_a_consensus_is_tried_for_glosses_or_on_request_and_kept_if_better(
    glosses, asked, its_faults, chosen
):
    model = ScriptedModel(lambda setting: its_faults if setting.consensus else 10, glosses=glosses)
    found = tuning.choose_setting(model, consensus=asked, metric="bleu4")
    assert found.setting.consensus == chosen


def test_a_saturated_dev_set_keeps_the_robust_setting():
    assert chosen(lambda setting: 0) == Setting(5, 1, 0.3)


def test_one_lucky_sentence_changes_nothing():
    def faults(setting):
        return 9 - (setting.ctc_weight == 0) - (setting.lenpen == 4) - (setting.beam == 1)

    assert chosen(faults) == Setting(5, 1, 0.3)


def test_clear_gains_are_taken_up_to_a_penalty_of_five():
    def faults(setting):
        return round(60 - 6 * setting.lenpen - setting.beam + 20 * (setting.ctc_weight > 0))

    assert chosen(faults) == Setting(10, 5, 0)


def test_sentences_known_by_heart_do_not_vote_the_ctc_head_out():
    def faults(setting):
        return 8 if setting.ctc_weight else 0

    assert chosen(faults).ctc_weight == 0
    assert chosen(faults, seen=REFERENCES).ctc_weight == 0.3


def test_the_policy_is_the_quickest_that_is_about_as_good_as_the_best():
    faults = {"waitk:1": 30, "waitk:2": 11, "waitk:3": 11, "waitk:5": 10, "waitk:7": 12}
    assert chosen(lambda setting: faults[setting.policy], simultaneous=True).policy == "waitk:2"


def test_the_wait_for_a_stable_word_changes_only_for_a_clear_gain():
    def wait(faults):
        model = {"simultaneous": True, "policy": "stable:0.8"}
        return chosen(lambda setting: faults.get(setting.policy, 20), **model).policy

    assert wait({"stable:0.8,200": 18}) == "stable:0.8"
    assert wait({"stable:0.8,600": 5}) == "stable:0.8,600"


def test_a_grid_encodes_each_clip_once_and_becomes_the_default(gaslt, data, tmp_path, monkeypatch):
    checkpoint = Path(shutil.copy(gaslt, tmp_path))
    checkpoint.chmod(0o400)
    encoded = []
    encode = prepared_split.encode_clips

    def counting(network, clips, waitk):
        encoded.extend(clips)
        return encode(network, clips, waitk)

    monkeypatch.setattr(prepared_split, "encode_clips", counting)
    grid = ["--beams", "2,3", "--lenpens", "0.5,2", "--ctc-weights", "0"]
    result = json.loads(slt("tune", checkpoint, "--prepared", data, *grid, "--json").ok())
    assert len(encoded) == 12 + 16
    assert stat.S_IMODE(checkpoint.stat().st_mode) == 0o400
    translator = Translator.load(checkpoint)
    assert result["beam"] in (2, 3)
    assert (translator.spec.beam, translator.spec.lenpen) == (result["beam"], result["lenpen"])
    test = PreparedFolder(data).split("test")
    texts = translator.translate([test.frames(index) for index in range(len(test))])
    assert result["test"] == pytest.approx(quick_scores(texts, test.texts))


def test_a_simultaneous_model_is_tuned_as_it_streams_and_without_test(simulslt, data, tmp_path):
    checkpoint = shutil.copy(simulslt, tmp_path)
    folder = shutil.copytree(data, tmp_path / "data", ignore=shutil.ignore_patterns("test.*"))
    result = tuning.tune(checkpoint, folder, beams=[2], lenpens=[1], policies=["waitk:1"])
    translator = Translator.load(checkpoint)
    assert translator.spec.policy == "waitk:1"
    dev = PreparedFolder(data).split("dev")
    clips = [dev.frames(index) for index in range(len(dev))]
    streamed = quick_scores(translator.translate(clips, waitk=1), dev.texts)
    assert streamed != quick_scores(translator.translate(clips), dev.texts)
    assert streamed.items() <= result.dev.items()


def test_a_bad_choice_leaves_the_checkpoint_alone(gaslt, data, tmp_path):
    checkpoint = Path(shutil.copy(gaslt, tmp_path))
    slt("tune", checkpoint, "--prepared", data, "--beams", "2,0").refused("beam")
    slt("tune", checkpoint, "--prepared", data, "--policy", "waitk:1").refused("simultaneous")
    assert checkpoint.read_bytes() == gaslt.read_bytes()
