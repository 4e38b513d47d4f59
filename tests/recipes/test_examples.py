"""The example recipes and the extension example all run."""

import json
import shutil

import pytest
from omegaconf import OmegaConf

from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.recipes import read_recipe
from support.commands import ROOT, logged, run, slt, train
from support.recipes import SHRUNK

RECIPES = sorted((ROOT / "examples").glob("*/*.yaml"))
each_recipe = pytest.mark.parametrize(
    "recipe", RECIPES, ids=lambda path: f"{path.parent.name}/{path.stem}"
)


@each_recipe
def test_a_copy_of_every_recipe_trains(recipe, data, tmp_path):
    copy = shutil.copytree(recipe.parent, tmp_path / "copy")
    chosen = ["--config-dir", copy, "--config-name", recipe.stem]
    places = [f"task.data={data}", f"checkpoint.save_dir={tmp_path / 'out'}"]
    changes = [f"++{change}" for change in SHRUNK]
    run("fairseq-hydra-train", *chosen, *places, *changes).ok()

    spec = Checkpoint(tmp_path / "out" / "checkpoint_best.pt").spec
    settings = read_recipe(recipe)
    assert spec.beam == settings.generation.beam
    assert spec.lenpen == settings.generation.lenpen
    assert spec.config.heads == (4 if settings.model._name.endswith("small") else 8)


@each_recipe
def test_no_fragment_overrules_a_recipes_own_settings(recipe):
    own = OmegaConf.load(recipe)
    del own["defaults"]
    settings = read_recipe(recipe)
    assert OmegaConf.merge(settings, own) == settings
    assert settings.checkpoint.keep_interval_updates == 5


def test_a_setting_that_a_fragment_would_overrule_is_refused(data, tmp_path):
    recipe = (ROOT / "examples" / "elan" / "gaslt.yaml").read_text()
    (tmp_path / "mine.yaml").write_text(recipe.replace("dataset:", "dataset:\n  batch_size: 8"))
    chosen = ["--config-dir", tmp_path, "--config-name", "mine"]
    places = [f"task.data={data}", f"checkpoint.save_dir={tmp_path / 'out'}"]
    result = run("fairseq-hydra-train", *chosen, *places, *(f"++{each}" for each in SHRUNK))
    result.refused("mine.yaml sets dataset.batch_size to 8", "with 32")


def test_an_extension_trains_translates_and_streams(data, toy, tmp_path):
    extension = ["--user-dir", ROOT / "examples" / "extension" / "my_slt"]
    model = ["--arch", "simulslt_small", "--segments", "static", "--attention", "fading"]
    training = ["--waitk", 2, "--criterion", "smooth_states", "--max-update", 20]
    output = train(data, tmp_path, *extension, *model, *training).ok()
    assert logged(output, "train")[0]["smoothness_loss"] > 0
    clip = toy / "clips" / "test-0.npy"
    command = ["translate", tmp_path / "checkpoint_best.pt", clip, "--format", "json"]
    slt(*command).refused("no attention 'fading'", "--user-dir")
    [result] = json.loads(slt(*command, *extension, "--policy", "confident:0").ok())
    assert result["words"][0]["time_ms"] == 640
