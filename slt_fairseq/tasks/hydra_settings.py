"""Telling a recipe's own choice from fairseq's default, which hydra has merged into it."""

from fairseq.dataclass.configs import FairseqConfig
from hydra import compose
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import OmegaConf

_UNSET = "unset"


def leaves_metric_unset() -> bool:
    """Whether hydra runs a recipe that names no metric for the best checkpoint.

    The recipe is composed once more, over another default.
    """
    if not HydraConfig.initialized() or not GlobalHydra.instance().is_initialized():
        return False
    job = HydraConfig.get()
    name = job.job.config_name or "config"
    schema = OmegaConf.structured(FairseqConfig)
    schema.checkpoint.best_checkpoint_metric = _UNSET
    store = ConfigStore.instance()
    store.store(name=name, node=schema)
    try:
        recipe = compose(name, overrides=list(job.overrides.task))
    except HydraException:
        return False  # an earlier hydra run has left its settings behind
    finally:
        store.store(name=name, node=FairseqConfig)
    return bool(recipe.checkpoint.best_checkpoint_metric == _UNSET)
