"""The SimulEval agent. All its logic is the stream's."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from simuleval.agents import GenericAgent
from simuleval.agents.actions import Action, ReadAction, WriteAction
from simuleval.data.segments import Segment

import slt_fairseq  # which loads torch only on first use; rescoring needs none
from slt_fairseq.common.arguments import (
    add_decoding_arguments,
    add_precision_argument,
    add_reading_arguments,
    decoding_options,
)
from slt_fairseq.common.errors import InputError, exit_on_bad_input
from slt_fairseq.simul.scorers import set_default_metrics


class SignAgent(GenericAgent):
    """Reads frames, or glosses, and writes the words that a stream commits."""

    source_type = "sign"
    target_type = "text"

    @exit_on_bad_input()
    def __init__(self, args: Namespace) -> None:
        has_policy = args.waitk is not None or args.policy or args.live
        if not args.checkpoint or not has_policy:
            raise InputError("the sign agent needs --checkpoint, and --waitk, --policy or --live.")
        self.translator = slt_fairseq.Translator.load(
            args.checkpoint, args.device, precision=args.precision
        )
        super().__init__(args)

    @staticmethod
    def add_args(parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--checkpoint", help="a simultaneous model")
        add("--prepared", type=Path, help="a prepared folder, in place of --source and --target")
        add("--split", default="test", help="the split of --prepared (default: test)")
        add_precision_argument(parser)
        add_reading_arguments(parser)
        add_decoding_arguments(parser)
        set_default_metrics(parser)

    @exit_on_bad_input()
    def to(self, device: str, *args: Any, fp16: bool = False, **kwargs: Any) -> None:
        if fp16 and self.args.precision:
            raise InputError(f"give --fp16 or --precision {self.args.precision}, not both.")
        if fp16:
            self.translator.network.half()

    def reset(self) -> None:
        super().reset()
        self.stream = self.translator.stream(endless=False, **decoding_options(self.args))
        self.words: list[slt_fairseq.Word] = []
        self.sent = 0  # characters of their text

    def push(self, source_segment: Segment, *args: Any, **kwargs: Any) -> None:
        self.words += self.stream.push(source_segment.content)
        if source_segment.finished:
            self.words += self.stream.finish()

    def policy(self) -> Action:
        text = self.translator.join(self.words)
        new = text[self.sent :]
        self.sent = len(text)
        if new or self.stream.finished:
            return WriteAction(new, finished=self.stream.finished)
        return ReadAction()
