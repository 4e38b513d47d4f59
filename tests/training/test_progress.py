import logging

import pytest

from slt_fairseq.training.progress import Progress


@pytest.mark.parametrize(
    ("by_rules", "expected"),
    [
        (True, ["Warning: a clip is too long"]),
        (False, ["Warning: no teacher", "Warning: a clip is too long"]),
    ],
)
def test_only_a_recipe_is_warned_that_it_differs_from_the_paper(by_rules, expected):
    lines = []
    logger = logging.Logger("task")
    logger.addHandler(Progress(10, "loss", lines.append, by_rules=by_rules))
    logger.warning("no teacher", extra={"compares_with_paper": True})
    logger.warning("a clip is too long")
    assert lines == expected
