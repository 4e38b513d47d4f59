"""The architectures, each a model with a dataclass of its own.

Under hydra, fairseq ignores the defaults given to `register_model_architecture`.
"""

from dataclasses import field, fields, make_dataclass
from typing import Any

from fairseq.dataclass import FairseqDataclass
from fairseq.models import BaseFairseqModel, register_model

from slt_fairseq.nn.config import NetworkConfig, SimultaneousConfig
from slt_fairseq.nn.fast_linear import use_fast_linears
from slt_fairseq.nn.network import Network

SMALL = {
    "embed_dim": 192,
    "ffn_dim": 768,
    "heads": 4,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "dropout": 0.15,
}
SMALL_SIMULTANEOUS = {**SMALL, "decoder_dropout": None, "gloss_decoder_layers": 1}
JOINT = {"attention": "self", "ctc_head": "auto"}
GLOSS_FREE = {
    "attention": "gloss",
    "ctc_head": "none",
    "segments": "static",
    "segment_ms": 320.0,
    "fusion": "none",
    "change_head": True,
}


class SignModel(BaseFairseqModel):
    simultaneous = False
    kt_weight = 0.0  # the default of --kt-weight

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = use_fast_linears(network)

    @classmethod
    def build_model(cls, cfg: Any, task: Any) -> "SignModel":
        return cls(task.build_network(cfg))

    def forward(self, objective: Any, *args: Any) -> Any:
        """Run `objective(network, *args)`.

        Distributed wrappers need all use of the weights to pass through here.
        """
        return objective(self.network, *args)

    def set_num_updates(self, num_updates: int) -> None:
        """No module needs the count, and fairseq's walk over them all is slow."""

    def prepare_for_inference_(self, cfg: Any) -> None:
        self.eval()


def register_architecture(
    name: str, base: type[NetworkConfig], kt_weight: float = 0.0, **defaults: Any
) -> None:
    """Register `--arch NAME`: the settings of `base`, with other defaults."""
    known = {setting.name: setting for setting in fields(base)}
    changed = []
    for key, value in defaults.items():
        setting = known[key]
        changed.append((key, setting.type, field(default=value, metadata=setting.metadata)))
    title = name.title().replace("_", "")
    config = make_dataclass(f"{title}Config", changed, bases=(base, FairseqDataclass))
    attributes = {"simultaneous": issubclass(base, SimultaneousConfig), "kt_weight": kt_weight}
    model = type(f"{title}Model", (SignModel,), attributes)
    for made in (config, model):  # where pickle looks for them
        made.__module__ = __name__
        globals()[made.__name__] = made
    register_model(name, dataclass=config)(model)


register_architecture("gaslt", NetworkConfig, kt_weight=1.0)
register_architecture("gaslt_small", NetworkConfig, kt_weight=1.0, **SMALL)
register_architecture("joint_slt", NetworkConfig, kt_weight=0.0, **JOINT)
register_architecture("joint_slt_small", NetworkConfig, kt_weight=0.0, **JOINT, **SMALL)
register_architecture("simulslt", SimultaneousConfig)
register_architecture("simulslt_small", SimultaneousConfig, kt_weight=0.0, **SMALL_SIMULTANEOUS)
register_architecture("simul_gaslt", SimultaneousConfig, kt_weight=1.0, **GLOSS_FREE)
register_architecture(
    "simul_gaslt_small", SimultaneousConfig, kt_weight=1.0, **GLOSS_FREE, **SMALL_SIMULTANEOUS
)
