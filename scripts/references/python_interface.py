"""The functions and classes that programs may rely on."""

import ast
import inspect
import pkgutil
import textwrap
from collections.abc import Iterator

from references import markdown

_INTRODUCTION = """\
Whatever an `slt` command does is also a Python function. Bad input raises `slt_fairseq.InputError`,
and notices go to Python's `logging`. A clip is a path or an array of shape `(frames, width)`; key
points may also be `(frames, points, 2 or 3)`, with NaN for a missing point."""
PUBLIC = {
    "Translating": [
        "slt_fairseq:Translator",
        "slt_fairseq:Translation",
        "slt_fairseq:Word",
        "slt_fairseq:Stream",
        "slt_fairseq.inference.stream:advance_streams",
        "slt_fairseq.inference.stream:draft_streams",
        "slt_fairseq.inference.transcripts:write_translations",
    ],
    "Data": [
        "slt_fairseq.features.extraction:extract",
        "slt_fairseq.features.drawing:draw_points",
        "slt_fairseq.data.preparation:prepare",
        "slt_fairseq.data.prepared:PreparedFolder",
        "slt_fairseq.data.prepared:Split",
    ],
    "Training": [
        "slt_fairseq.training:train",
        "slt_fairseq.evaluation.tuning:tune",
        "slt_fairseq.sentences.teaching:teach_sentences",
        "slt_fairseq.checkpoint.averaging:average_checkpoints",
    ],
    "Scoring": [
        "slt_fairseq.evaluation.evaluating:evaluate",
        "slt_fairseq.metrics.quality:score",
        "slt_fairseq.evaluation.scoring:score_files",
        "slt_fairseq.evaluation.scoring:score_runs",
        "slt_fairseq.evaluation.stream_scoring:score_stream",
        "slt_fairseq.evaluation.curves:draw_curve",
        "slt_fairseq.evaluation.analysis:analyze",
    ],
    "Sharing": [
        "slt_fairseq.sharing.describing:describe",
        "slt_fairseq.sharing.exporting:export_model",
        "slt_fairseq.sharing.signjoey:import_signjoey",
    ],
}


def python_page() -> str:
    blocks = [_INTRODUCTION]
    for topic, names in PUBLIC.items():
        blocks.append(f"## {topic}")
        for name in names:
            blocks += _entry(name)
    return markdown.page("The Python interface", *blocks)


def _entry(name: str) -> Iterator[str]:
    """Signatures come from the source, since their printed form differs between Pythons."""
    module, _, member = name.partition(":")
    source = textwrap.dedent(inspect.getsource(pkgutil.resolve_name(name)))
    [definition] = ast.parse(source).body
    yield f"### `{member}`"
    imported = f"from {module} import {member}"
    if isinstance(definition, ast.FunctionDef):
        yield markdown.code_block(f"{imported}\n\n{_signature(definition)}", "python")
        yield ast.get_docstring(definition) or ""
        return
    lines = source.splitlines()
    attributes = [
        lines[node.lineno - 1].strip()
        for node in definition.body
        if isinstance(node, ast.AnnAssign)
    ]
    yield markdown.code_block("\n".join([imported, "", *attributes]).strip(), "python")
    yield ast.get_docstring(definition) or ""
    for node in definition.body:
        if isinstance(node, ast.FunctionDef) and _is_documented(node):
            description = textwrap.indent(ast.get_docstring(node), "  ").strip()
            yield f"- `{_signature(node)}`\n\n  {description}"


def _is_documented(method: ast.FunctionDef) -> bool:
    return not method.name.startswith("_") and ast.get_docstring(method) is not None


def _signature(function: ast.FunctionDef) -> str:
    result = ast.unparse(function.returns)
    if any("property" in ast.unparse(decorator) for decorator in function.decorator_list):
        return f"{function.name}: {result}"
    arguments = function.args
    arguments.args = [each for each in arguments.args if each.arg not in ("self", "cls")]
    for argument in ast.walk(arguments):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return f"{function.name}({ast.unparse(arguments)}) -> {result}"
