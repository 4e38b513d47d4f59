import shutil

import numpy as np
import pytest

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import staged
from slt_fairseq.data.prepared import PreparedFolder
from support.in_turn import SMALL_CORPUS


def test_a_reader_never_mixes_a_folder_with_the_one_that_replaces_it(tmp_path):
    folder = PreparedFolder(shutil.copytree(SMALL_CORPUS, tmp_path / "data"))
    train = folder.split("train")
    with staged(folder.path) as draft:
        shutil.copytree(SMALL_CORPUS.parent / "poses", draft)
    assert np.array_equal(train.frames(0), PreparedFolder(SMALL_CORPUS).split("train").frames(0))
    with pytest.raises(InputError, match="prepared again"):
        folder.split("dev")
