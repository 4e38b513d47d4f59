import pytest
import torch

from slt_fairseq import InputError
from slt_fairseq.nn.attention import ATTENTIONS, SelfAttention, Sight
from slt_fairseq.nn.attention_probe import require_keeps_to_sight
from slt_fairseq.nn.config import NetworkConfig, SimultaneousConfig
from support import networks


class Blind(SelfAttention):
    def attend(self, q, k, v, sight):
        return super().attend(q, k, v, Sight())


class HidesOnlyPadding(SelfAttention):
    def attend(self, q, k, v, sight):
        lengths = sight.reach(k).amax(2)[:, 0]
        return super().attend(q, k, v, Sight(lengths))


class OneFrameAhead(SelfAttention):
    def attend(self, q, k, v, sight):
        horizon = sight.reach(k)[:, 0, :, 0]
        ahead = torch.minimum(horizon + 1, horizon.amax(1, keepdim=True))
        return super().attend(q, k, v, Sight(ahead))


class LeaksThroughAShutGate(SelfAttention):
    def __init__(self, config, rate):
        super().__init__(config, rate)
        self.gate = torch.nn.Parameter(torch.zeros(()))

    def attend(self, q, k, v, sight):
        return super().attend(q, k, v, sight) + self.gate * v.sum(0)


@pytest.mark.parametrize(
    ("kind", "simultaneous", "message"),
    [
        (Blind, False, "reads padding"),
        (Blind, True, "later frames"),
        (LeaksThroughAShutGate, False, "other clips"),
        (HidesOnlyPadding, True, "later frames"),
        (OneFrameAhead, True, "later frames"),
    ],
)
def test_an_attention_that_reads_too_much_is_refused(kind, simultaneous, message, monkeypatch):
    monkeypatch.setitem(ATTENTIONS, "own", kind)
    with pytest.raises(InputError, match=f"--attention own .*{message}"):
        networks.translator(simultaneous, attention="own")


def test_a_model_of_whole_clips_may_look_ahead_and_the_probe_uses_no_random_numbers(monkeypatch):
    monkeypatch.setitem(ATTENTIONS, "own", HidesOnlyPadding)
    probed = networks.translator(attention="own").network.state_dict()
    plain = networks.translator(attention="self").network.state_dict()
    torch.testing.assert_close(probed, plain)


@pytest.mark.parametrize("name", ["gloss", "self", "sliding", "dilated", "global", "bigbird"])
@pytest.mark.parametrize("config", [NetworkConfig, SimultaneousConfig])
def test_our_own_attentions_pass(name, config):
    require_keeps_to_sight(ATTENTIONS[name], config(**networks.SMALL))
