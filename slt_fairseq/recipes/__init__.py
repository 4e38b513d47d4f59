"""The hydra fragments that recipes are made of, and reading recipes outside hydra."""

from slt_fairseq.recipes.composing import compose, packaged_recipe, packaged_recipes, read_recipe

__all__ = ["compose", "packaged_recipe", "packaged_recipes", "read_recipe"]
