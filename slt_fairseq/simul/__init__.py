"""What registers with SimulEval: the `sign` source type, the agent, and scorers that suit it."""

import warnings

warnings.filterwarnings("ignore", module="pydub")  # SimulEval imports it, and it asks for ffmpeg

from slt_fairseq.simul import instance, scorers, source  # noqa: E402
from slt_fairseq.simul.agent import SignAgent  # noqa: E402

__all__ = ["SignAgent", "instance", "scorers", "source"]
