import pytest

from slt_fairseq.cli import build_parser
from slt_fairseq.cli.parser import CommandParser
from support.commands import slt


@pytest.fixture
def parser():
    parser = CommandParser()
    parser.add_argument("files", nargs="*")
    parser.add_argument("--hyp", nargs="+", default=["unused"])
    parser.add_argument("--clip")
    parser.add_argument("--lenpen", type=float)
    return parser


def test_every_value_of_a_repeated_list_counts(parser):
    assert parser.parse_args(["--hyp", "a", "b", "--hyp", "c"]).hyp == ["a", "b", "c"]
    assert parser.parse_args(["--hyp", "d"]).hyp == ["d"]


def test_a_flag_with_one_value_may_not_be_contradicted(parser, capsys):
    assert parser.parse_args(["--clip", "a", "--clip", "a"]).clip == "a"
    with pytest.raises(SystemExit):
        parser.parse_args(["--clip", "a", "--clip=b"])
    assert "--clip: it takes one value, but got a and b" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["-d5dN54tH2E_0-1-rgb_front", "--7E2sU6zP4_10", "-hello.mp4"])
def test_a_value_may_begin_with_a_dash(parser, name):
    args = parser.parse_args([name, "--clip", name, "--lenpen", "-1"])
    assert (args.files, args.clip, args.lenpen) == ([name], name, -1)


def test_a_mistyped_flag_is_not_taken_for_a_value(parser, capsys):
    with pytest.raises(SystemExit):
        parser.parse_args(["--hyp", "a", "--len_pen=1"])
    assert "unrecognized arguments: --len_pen" in capsys.readouterr().err


def test_subcommands_follow_the_rule():
    result = slt("prepare", "table", "all.tsv", "--out", "a", "--out", "b")
    assert result.status == 2
    assert "--out: it takes one value" in result.output


def test_settings_may_stand_on_both_sides_of_an_option():
    parser = build_parser("train")
    command = ["train", "data", "a.b=1", "--out", "model"]
    assert parser.parse_args([*command, "c.d=2"]).changes == ["a.b=1", "c.d=2"]
    for stray in ("--minuets=3", "folder"):
        with pytest.raises(SystemExit):
            parser.parse_args([*command, stray])
