"""The rules of `slt train`, and its reading of KEY=VALUE."""

import itertools
from dataclasses import replace

import pytest

from slt_fairseq import InputError
from slt_fairseq.common.keypoints import holistic
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.features.frames import FeatureSpec
from slt_fairseq.features.glosses import gloss_spec
from slt_fairseq.recipes import compose
from slt_fairseq.training import rules
from slt_fairseq.training.profile import Profile
from slt_fairseq.training.settings import (
    apply_changes,
    apply_choices,
    fairseq_config,
    fit_schedule,
    parse_changes,
    set_places,
)
from support.commands import ROOT

USUAL = Profile(
    features=FeatureSpec(64, 160.0),
    clips=7000,
    mean_frames=30.0,
    mean_words=15.0,
    distinct_texts=6800,
    has_glosses=False,
    text_is_glosses=False,
    has_sentence_embeddings=False,
    has_gpu=False,
)
SOURCES = {
    "features": FeatureSpec(64, 40.0),
    "keypoints": FeatureSpec(543 * 3, 40.0, points=holistic()),
    "glosses": gloss_spec(["SUN WARM"]),
}


def config(live=False, changes=(), **facts):
    settings = compose(rules.FOUNDATION)
    apply_choices(settings, rules.choose(replace(USUAL, **facts), live))
    apply_changes(settings, parse_changes(changes))
    fit_schedule(settings, settings.optimization.max_update)
    set_places(settings, ROOT / "data", ROOT / "out")
    return fairseq_config(settings)


def test_the_profile_of_the_toy_corpus(data):
    profile = Profile.of(PreparedFolder(data), has_gpu=False)
    assert (profile.source, profile.clips, profile.distinct_texts) == ("features", 320, 320)
    assert profile.has_glosses
    assert profile.has_sentence_embeddings
    assert not profile.text_is_glosses


@pytest.mark.parametrize("source", SOURCES)
def test_every_corpus_gets_settings_that_fairseq_takes(source):
    for live, clips in itertools.product((False, True), (3, 50_000)):
        found = config(live, features=SOURCES[source], clips=clips, has_gpu=clips > 3)
        assert found.model._name.startswith("simul") == live
        assert 0 < found.lr_scheduler.warmup_updates < found.optimization.max_update


@pytest.mark.parametrize("mean_words", [4.0, 12.0])
def test_a_live_model_is_said_to_replace_the_one_named_before(mean_words):
    choices = rules.choose(replace(USUAL, mean_words=mean_words), True)
    assert any("instead a SimulSLT" in choice.reason for choice in choices)


def test_labels_decide_the_losses_and_the_metric():
    plain = config()
    assert plain.criterion.kt_weight == 0
    assert plain.checkpoint.best_checkpoint_metric == "bleu4"
    assert config(has_sentence_embeddings=True).criterion.kt_weight == 10
    assert config(has_glosses=True).model.ctc_head == "auto"
    assert config(mean_words=1.0).checkpoint.best_checkpoint_metric == "wer"


def test_a_live_model_waits_for_stable_words_only_where_the_text_follows_the_signs():
    assert config(live=True).task.waitk == "1,3,5,7"
    for facts in ({"text_is_glosses": True}, {"mean_words": 4.0}):
        found = config(live=True, **facts)
        assert found.task.policy == "stable:0.8"
        assert found.criterion._name == "prefix_distillation"


def test_the_rate_decides_the_step_and_the_hardware_the_size():
    assert config().model.pool_frames == 1
    assert config(features=FeatureSpec(64, 33.0)).model.pool_frames == 3
    assert config(clips=30_000).model.embed_dim == 192
    assert config(clips=300).model.embed_dim == 96
    assert config(clips=300).model.velocities
    assert not config(clips=300, features=FeatureSpec(1024, 80.0)).model.velocities
    assert config(clips=30_000, has_gpu=True).model.embed_dim == 512


def test_key_points_get_steps_by_the_pace_of_words_and_a_size_by_the_corpus():
    points = SOURCES["keypoints"]
    assert config(features=points, mean_frames=100.0).model.pool_frames == 2
    assert config(features=points, mean_frames=100.0, mean_words=2.0).model.pool_frames == 5
    assert config(features=points).model.embed_dim == 192
    assert config(features=points, clips=1000).model.embed_dim == 96
    assert config(features=points).model.ctc_head == "text"
    assert config(features=points, has_glosses=True).model.ctc_head == "auto"
    assert config(has_sentence_embeddings=True, mean_words=3.0).criterion.kt_weight == 0


def test_the_users_changes_come_last_and_the_schedule_follows_them():
    changes = ["optimization.max_update=50", "optimization.lr=1e-3", "+task.waitk=2,4"]
    found = config(live=True, changes=changes)
    assert found.optimization.lr == [0.001]
    assert found.task.waitk == "2,4"
    assert found.lr_scheduler.total_num_update == 50
    assert found.lr_scheduler.warmup_updates == 5
    assert found.checkpoint.save_interval_updates == 5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (["model.dropuot=0.3"], "Did you mean model.dropout"),
        (["modle.dropout=0.3"], "Did you mean model"),
        (["model._name=gaslt_smal"], "Did you mean gaslt_small"),
        (["model.heads=many"], "heads.*many"),
        (["dropout=0.3"], "not a setting"),
        (["model.heads=[2"], "cannot be read"),
        (["model.heads=2", "model.heads=4"], "given twice"),
        (["checkpoint.save_dir=x"], "--out"),
        (["optimization.max_update=0"], "above 0"),
    ],
)
def test_a_bad_change_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        config(changes=changes)
