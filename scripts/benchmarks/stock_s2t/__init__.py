"""The baseline: fairseq's speech transformer, loss, optimiser and search, on linear features."""

from argparse import Namespace
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from fairseq.data import Dictionary, FairseqDataset
from fairseq.dataclass import FairseqDataclass
from fairseq.models import register_model, register_model_architecture
from fairseq.models.speech_to_text.s2t_transformer import S2TTransformerModel, base_architecture
from fairseq.tasks import FairseqTask, register_task
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.text.symbols import EOS, PAD

torch.serialization.add_safe_globals([Namespace])  # the stock model's checkpoints hold one


class LinearFrontEnd(nn.Linear):
    def forward(self, frames: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        return super().forward(frames).transpose(0, 1), lengths


@register_model("stock_s2t")
class StockModel(S2TTransformerModel):
    @classmethod
    def build_model(cls, args: Namespace, task: Any) -> S2TTransformerModel:
        args.input_feat_per_channel = 1
        args.input_channels = 1
        args.max_source_positions = 6000
        args.max_target_positions = 1024
        model = super().build_model(args, task)
        model.encoder.subsample = LinearFrontEnd(
            task.folder.description.features.width, args.encoder_embed_dim
        )
        return model


register_model_architecture("stock_s2t", "stock_s2t")(base_architecture)


def padded(clips: list[np.ndarray]) -> dict[str, Tensor]:
    frames = pad_sequence([torch.tensor(clip) for clip in clips], batch_first=True)
    return {"src_tokens": frames, "src_lengths": torch.tensor([len(clip) for clip in clips])}


class PaddedClips(FairseqDataset):
    def __init__(self, folder: PreparedFolder, split: str) -> None:
        self.split = folder.split(split)
        self.tokenizer = folder.description.tokenizer

    def __len__(self) -> int:
        return len(self.split)

    def __getitem__(self, index: int) -> int:
        return index

    def num_tokens(self, index: int) -> int:
        return int(self.split.lengths[index])

    size = num_tokens

    def ordered_indices(self) -> np.ndarray:
        return np.argsort(self.split.lengths)  # fairseq's habit, which keeps padding small

    def collater(self, indices: list[int]) -> dict[str, Any]:
        texts = [self.tokenizer.encode(self.split.entries[index].text) for index in indices]
        target = pad_sequence([torch.tensor(text) for text in texts], True, PAD)
        previous = pad_sequence([torch.tensor([EOS, *text[:-1]]) for text in texts], True, PAD)
        inputs = {
            **padded([self.split.frames(index) for index in indices]),
            "prev_output_tokens": previous,
        }
        counts = {"ntokens": sum(map(len, texts)), "nsentences": len(texts)}
        return {"id": torch.tensor(indices), "net_input": inputs, "target": target, **counts}


@dataclass
class StockTaskConfig(FairseqDataclass):
    data: str = ""


@register_task("stock_s2t", dataclass=StockTaskConfig)
class StockTask(FairseqTask):
    def __init__(self, cfg: StockTaskConfig, **_: Any) -> None:
        super().__init__(cfg)
        self.folder = PreparedFolder(cfg.data)
        self.dictionary = Dictionary()
        for symbol in self.folder.description.tokenizer.vocabulary.symbols:
            self.dictionary.add_symbol(symbol)

    @property
    def target_dictionary(self) -> Dictionary:
        return self.dictionary

    def load_dataset(self, split: str, **_: Any) -> None:
        self.datasets[split] = PaddedClips(self.folder, split)
