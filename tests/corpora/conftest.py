import pytest

from support.corpora import Lab


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)
