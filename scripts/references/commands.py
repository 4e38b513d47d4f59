"""The options of `slt` and of the SimulEval agent."""

from argparse import Action, ArgumentParser, _HelpAction, _SubParsersAction
from collections.abc import Iterator

from references import markdown
from slt_fairseq.cli import COMMANDS, build_parser

_INTRODUCTION = "`slt COMMAND --help` prints the same. `slt --version` prints the version."
_AGENT = (
    "`simuleval --agent-class slt_fairseq.simul.SignAgent` takes these besides SimulEval's own."
)


def commands_page() -> str:
    from slt_fairseq.simul import SignAgent

    blocks = [_INTRODUCTION]
    for name in COMMANDS:
        blocks += _sections(f"slt {name}", subcommands(build_parser(name))[name])
    agent = ArgumentParser()
    SignAgent.add_args(agent)
    blocks += ["## The SimulEval agent", _AGENT, _table(_rows(agent))]
    return markdown.page("Commands and their options", *blocks)


def subcommands(parser: ArgumentParser) -> dict[str, ArgumentParser]:
    for action in parser._actions:
        if isinstance(action, _SubParsersAction):
            return dict(action.choices)
    return {}


def options(parser: ArgumentParser) -> list[Action]:
    hidden = (_HelpAction, _SubParsersAction)
    return [action for action in parser._actions if not isinstance(action, hidden)]


def _sections(title: str, parser: ArgumentParser) -> Iterator[str]:
    yield from _heading(f"## `{title}`", parser)
    children = subcommands(parser)
    if not children:
        yield _table(_rows(parser))
        return
    # An option that most formats have is listed once, with those that lack it.
    rows = {name: _rows(child) for name, child in children.items()}
    formats = [name for name in children if any(row[0].startswith("`--out") for row in rows[name])]
    shared = []
    shared_rows = []
    for row in dict.fromkeys(row for own in rows.values() for row in own):
        lacking = [f"`{name}`" for name in formats if row not in rows[name]]
        if len(formats) > 1 and 2 * len(lacking) < len(formats):
            shared.append(row)
            shared_rows.append([*row, ", ".join(lacking)])
    if shared:
        yield "The formats below share these options."
        yield markdown.table(["option", "meaning", "not in"], shared_rows)
    for name, child in children.items():
        yield from _heading(f"### `{title} {name}`", child)
        yield _table([row for row in rows[name] if name not in formats or row not in shared])


def _heading(heading: str, parser: ArgumentParser) -> Iterator[str]:
    yield heading
    summary = parser.description or ""
    yield markdown.prose(f"{summary[:1].upper()}{summary[1:]}".rstrip(".") + ".")
    if parser.epilog and not subcommands(parser):
        yield markdown.code_block(parser.epilog.partition(":")[2].strip(), "sh")


def _rows(parser: ArgumentParser) -> list[tuple[str, str]]:
    formatter = parser._get_formatter()
    rows = []
    for action in options(parser):
        usage = formatter._format_action_invocation(action)
        meaning = markdown.prose(formatter._expand_help(action))
        if action.required and action.option_strings:
            meaning += " (required)"
        rows.append((f"`{usage}`", meaning))
    return rows


def _table(rows: list[tuple[str, str]]) -> str:
    if not rows:
        return ""
    return markdown.table(["option", "meaning"], rows)
