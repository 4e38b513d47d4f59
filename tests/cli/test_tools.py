import torch

from slt_fairseq import Translator
from slt_fairseq.checkpoint.reading import Checkpoint
from support.commands import generate, slt


def test_an_average_stands_alone(gaslt, simulslt, data, tmp_path):
    other = Checkpoint(gaslt)
    other.state["model"] = {name: 3 * value for name, value in other.state["model"].items()}
    other.save(tmp_path / "other.pt", other.spec)
    slt("average", gaslt, tmp_path / "other.pt", "--out", tmp_path / "mean.pt").ok()
    found, base = Translator.load(tmp_path / "mean.pt").network, Translator.load(gaslt).network
    torch.testing.assert_close(found.decoder.output.weight, 2 * base.decoder.output.weight)
    generate(data, tmp_path / "mean.pt").ok()
    slt("average", gaslt, simulslt, "--out", tmp_path / "no.pt").refused("another model")
