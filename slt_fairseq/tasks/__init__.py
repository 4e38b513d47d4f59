"""The `sign_to_text` task. Importing this, as `--user-dir` does, registers the whole plugin."""

import warnings

# fairseq itself causes these, on every command.
warnings.filterwarnings("ignore", module="hydra.experimental")
for _topic in (
    "version_base",
    "strict flag",
    "hydra.experimental",
    "changes_to_package_header",
    "automatic_schema_matching",
):
    warnings.filterwarnings("ignore", message=f"(?s).*{_topic}")
warnings.filterwarnings("ignore", message="'pin_memory' argument is set as true but no accelerator")
warnings.filterwarnings("ignore", message=".*torch.cuda.amp.GradScaler")  # the task replaces it

from slt_fairseq.criterions import (  # noqa: E402
    ctc_distillation,
    gloss_ctc,
    label_smoothed_kt,
    prefix_distillation,
)
from slt_fairseq.models import architectures  # noqa: E402
from slt_fairseq.optim import adam_l2, validation_plateau  # noqa: E402
from slt_fairseq.tasks import command_line, sign_to_text  # noqa: E402

command_line.check_early_under_hydra()

__all__ = [
    "adam_l2",
    "architectures",
    "ctc_distillation",
    "gloss_ctc",
    "label_smoothed_kt",
    "prefix_distillation",
    "sign_to_text",
    "validation_plateau",
]
