import huggingface_hub
import numpy as np
import pytest

from slt_fairseq import InputError
from slt_fairseq.data import teacher
from support.commands import slt


@pytest.fixture
def table(lab):
    lab.record("a")
    return lab.table("t.tsv", "features|text", "a.npy|hello", "a.npy|hello again", "a.npy|hello")


@pytest.fixture
def without_network(monkeypatch):
    def unreachable(*args, **options):
        raise OSError("no route to the hub")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *args: None)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", unreachable)


def test_embeddings_can_be_added_later(lab, table, monkeypatch):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import BoW

    model = SentenceTransformer(modules=[BoW(["hello", "again", "unseen"])])
    model.save(str(lab.path("model")), create_model_card=False)
    monkeypatch.setattr(teacher, "_TEXTS_AT_ONCE", 2)
    split = lab.split(table)
    command = ["prepare", "teacher", lab.out, "--teacher", lab.path("model")]
    slt(*command).ok()
    assert split.sentence_embeddings.tolist() == [[1, 0, 0], [1, 1, 0], [1, 0, 0]]
    slt(*command).refused("already has sentence embeddings")


def test_the_default_teacher_is_used_where_it_can_be_had(lab, table, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *args: "modules.json")
    monkeypatch.setattr(teacher, "_embed", lambda texts, model: np.ones((len(texts), 2)))
    assert lab.split(table, teacher=None).sentence_embeddings.shape == (3, 2)


def test_without_a_network_preparing_goes_on_and_says_so(lab, table, without_network):
    assert lab.split(table, teacher=None).sentence_embeddings is None
    assert "no sentence embeddings" in lab.notices
    assert "no route to the hub" in lab.notices


def test_a_teacher_that_was_named_must_load(lab, table):
    lab.write("model/modules.json", "damaged")
    with pytest.raises(InputError, match="cannot load the teacher"):
        lab.split(table, teacher=lab.path("model"))
    assert not lab.out.exists()
