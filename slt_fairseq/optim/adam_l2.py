"""Adam with L2 added to the gradient, as in both papers. fairseq's `adam` decouples the decay."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.dataclass.utils import eval_str_list
from fairseq.optim import FairseqOptimizer, register_optimizer
from omegaconf import II

from slt_fairseq.common.options import option


@dataclass
class AdamL2Config(FairseqDataclass):
    adam_betas: Any = option((0.9, 0.998), "Adam's betas")
    adam_eps: float = option(1e-8, "Adam's epsilon")
    weight_decay: float = option(1e-3, "L2 factor")
    decoupled: bool = option(False, "decay the weights directly, as AdamW does")
    lr: list[float] = II("optimization.lr")


@register_optimizer("adam_l2", dataclass=AdamL2Config)
class AdamL2(FairseqOptimizer):
    def __init__(self, cfg: AdamL2Config, params: Iterable[torch.Tensor]) -> None:
        super().__init__(cfg)
        self._optimizer = torch.optim.Adam(params, fused=True, **self.optimizer_config)

    @property
    def optimizer_config(self) -> dict[str, Any]:
        return {
            "lr": self.cfg.lr[0],
            "betas": tuple(eval_str_list(self.cfg.adam_betas)),
            "eps": self.cfg.adam_eps,
            "weight_decay": self.cfg.weight_decay,
            "decoupled_weight_decay": self.cfg.decoupled,
        }

    @property
    def supports_flat_params(self) -> bool:
        return True

    def clip_grad_norm(self, max_norm: float, aggregate_norm_fn: Any = None) -> torch.Tensor:
        grads = [weight.grad for weight in self.params if weight.grad is not None]
        if not grads or aggregate_norm_fn is not None:
            return super().clip_grad_norm(max_norm, aggregate_norm_fn)
        if grads[0].is_cpu:  # a dot product is several times faster there than a norm
            norm = torch.stack([grad.flatten().dot(grad.flatten()) for grad in grads]).sum().sqrt()
        else:
            norm = torch.nn.utils.get_total_norm(grads)
        if max_norm > 0:
            torch.nn.utils.clip_grads_with_norm_(list(self.params), max_norm, norm)
        return norm
