"""For `simuleval --agent examples/sign_agent.py`. Override methods here to try your own ideas."""

from simuleval.utils import entrypoint

from slt_fairseq.simul import SignAgent


@entrypoint
class Agent(SignAgent):
    pass
