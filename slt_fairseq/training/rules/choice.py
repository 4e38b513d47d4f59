"""What a rule yields."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Choice:
    """Later choices overrule earlier ones, and a choice's settings overrule its fragment."""

    reason: str  # a sentence for the user: what was found, and what follows from it
    fragment: str | None = None  # in slt_fairseq/recipes, such as "input/features"
    settings: dict[str, Any] = field(default_factory=dict)  # such as {"model.dropout": 0.2}
