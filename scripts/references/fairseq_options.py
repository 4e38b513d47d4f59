"""What the plugin adds to fairseq's commands, and which of fairseq's own options work."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from references import markdown
from slt_fairseq.common.options import flag

_INTRODUCTION = """\
`fairseq-train --help` does not show a plugin's options, so here they are. Each is a flag, such as
`--embed-dim 256`. In a recipe, and after `slt train`, it is its section and its name, such as
`model.embed_dim=256`. The defaults below are those of the flags; recipes set their own values."""


def fairseq_page() -> str:
    from fairseq.criterions import CRITERION_DATACLASS_REGISTRY
    from fairseq.models import MODEL_DATACLASS_REGISTRY
    from fairseq.optim import OPTIMIZER_DATACLASS_REGISTRY
    from fairseq.optim.lr_scheduler import LR_SCHEDULER_DATACLASS_REGISTRY
    from fairseq.tasks import TASK_DATACLASS_REGISTRY

    import slt_fairseq.tasks  # noqa: F401  (registers the plugin)

    sections = [
        ("task", "--task", TASK_DATACLASS_REGISTRY),
        ("model", "--arch", MODEL_DATACLASS_REGISTRY),
        ("criterion", "--criterion", CRITERION_DATACLASS_REGISTRY),
        ("optimizer", "--optimizer", OPTIMIZER_DATACLASS_REGISTRY),
        ("lr_scheduler", "--lr-scheduler", LR_SCHEDULER_DATACLASS_REGISTRY),
    ]
    blocks = [_INTRODUCTION]
    for section, chooser, registry in sections:
        ours = {
            name: config
            for name, config in sorted(registry.items())
            if config.__module__.startswith("slt_fairseq.")
        }
        blocks += [f"## `{section}`", f"`{chooser}` takes {_listed(ours)}.", _table(ours)]
    return markdown.page("Options of fairseq's commands", *blocks, *_stock_options())


def _table(configs: Mapping[str, type]) -> str:
    meanings: dict[str, str] = {}
    users: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, config in configs.items():
        for setting in fields(config):
            if "help" in setting.metadata:
                meanings.setdefault(setting.name, setting.metadata["help"])
                users[setting.name][_shown(setting.default)].append(name)
    rows = []
    for name, meaning in meanings.items():
        usage = "the first argument" if name == "data" else f"`{flag(name)}`"
        rows.append([usage, markdown.prose(meaning), _defaults(users[name], len(configs))])
    return markdown.table(["option", "meaning", "default"], rows)


def _defaults(users: Mapping[str, list[str]], choices: int) -> str:
    """The commonest value stands alone, if every choice has the option."""
    ranked = sorted(users.items(), key=lambda item: -len(item[1]))
    parts = [f"{value} for {_listed(names)}" for value, names in ranked]
    if sum(map(len, users.values())) == choices:
        parts[0] = ranked[0][0]
    return "; ".join(parts)


def _shown(default: Any) -> str:
    if default is None or default in ("", "???"):
        return "not set"
    if isinstance(default, bool):
        return "on" if default else "off"
    return f"`{default}`"


def _listed(names: Any) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _stock_options() -> list[str]:
    from slt_fairseq.tasks import stock_options

    working = [
        [f"`fairseq-{command}`", _listed(map(flag, sorted(names)))]
        for command, names in stock_options.WORKING.items()
    ]
    refused = defaultdict(list)
    for name, way in stock_options.REFUSED.items():
        refused[way].append(flag(name))
    for (name, choice), way in stock_options.REFUSED_CHOICES.items():
        refused[way].append(f"{flag(name)} {choice or ''}".strip())
    ways = [[_listed(flags), markdown.prose(way)] for way, flags in refused.items()]
    return [
        "## fairseq's own options",
        "These work as fairseq describes them.",
        markdown.table(["command", "options"], working),
        "Any other is refused by name, with what to do in its place.",
        markdown.table(["options", "the way forward"], ways),
    ]
