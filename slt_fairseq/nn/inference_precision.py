"""The precisions in which a network can translate."""

import torch

from slt_fairseq.common.errors import InputError
from slt_fairseq.nn.network import Network

PRECISIONS = ("float32", "bfloat16", "int8")


def with_precision(network: Network, precision: str) -> Network:
    """Set a float32 network, in place, to infer in one of `PRECISIONS`."""
    if precision not in PRECISIONS:
        raise InputError(
            f"the precision must be one of {', '.join(PRECISIONS)}, not {precision!r}."
        )
    if precision == "int8":
        from slt_fairseq.nn.int8 import use_int8  # it needs an extra

        return use_int8(network)
    return network.to(getattr(torch, precision))
