import math

import numpy as np
import pytest

from slt_fairseq import InputError, Translator
from slt_fairseq.decoding.offline import encode_clips, search_batch
from slt_fairseq.evaluation.tuning import tune
from slt_fairseq.inference import pipeline
from slt_fairseq.inference.stream import advance_streams
from slt_fairseq.inference.transcripts import write_translations
from support import networks
from support.gloss_models import gloss_model
from support.searching import forced


def ensemble_of(first, *others):
    members = [(other.network, other.spec) for other in others]
    return Translator(first.network, first.spec, others=members)


@pytest.mark.parametrize("waitk", [None, 2])
def test_results_come_in_order_whatever_the_groups_and_the_faults(monkeypatch, waitk):
    model = networks.translator(True)
    clips = networks.clips([9, 3, 30, 5, 12])
    alone = [model.stream(waitk=waitk).replay(clip) for clip in clips]
    monkeypatch.setattr(pipeline, "_GROUP_CLIPS", 4)
    results = list(model.run(iter([*clips[:2], np.ones((4, 5)), *clips[2:]]), waitk=waitk))
    failed = results.pop(2)
    assert failed.error.startswith("clip 2")
    assert "has 5 values a frame" in failed.error
    assert [result.words for result in results] == alone
    assert [result.duration_ms for result in results] == [100 * len(clip) for clip in clips]


def test_every_chunk_shows_the_same_words_as_they_come():
    model = networks.translator(True)
    clips = networks.clips([20])
    *reading, done = model.steps(clips, waitk=1, every_chunk=True)
    assert np.array_equal(np.concatenate([step.frames for step in reading]), clips[0])
    assert done.is_done
    assert [done.translation.text] == model.translate(clips, waitk=1)


@pytest.mark.parametrize("tokens", ["word", "char", "bpe"])
def test_a_word_is_as_sure_as_the_tokens_that_spell_it(tokens):
    model = networks.translator(seed=3, text="ab ba aab b abb a", tokens=tokens)
    clips = networks.clips([8])
    [result] = model.run(clips, min_len=9)
    found = result.sentences[0].alternatives[0].hypothesis.tokens
    log_probs = forced(model.network, encode_clips(model.network, clips), found).tolist()
    expected = []
    for piece, log_prob in zip(model.spec.corpus.tokenizer.vocabulary.decode(found), log_probs):
        if not expected or ((tokens == "word" or piece[0] == "▁") and expected[-1][0]):
            expected.append(["", 0.0])
        expected[-1][0] += piece.strip("▁")
        expected[-1][1] += log_prob
    expected = [(text, pytest.approx(total, abs=1e-4)) for text, total in expected if text]
    assert [(word.text, math.log(word.confidence)) for word in result.words] == expected
    assert math.log(result.confidence) == pytest.approx(np.mean(log_probs), abs=1e-4)


def test_an_ensemble_translates_clips_and_sentence_streams_alike():
    members = [networks.translator(seed=1), networks.translator(True, seed=2)]
    ensemble = ensemble_of(*members)
    clips = networks.clips([7, 12, 4])
    found = search_batch([member.network for member in members], clips, ensemble.spec.search())
    texts = [ensemble.spec.corpus.tokenizer.decode(best.tokens) for best, *_ in found]
    assert ensemble.translate(clips) == texts
    assert [ensemble.join(ensemble.stream().replay(clip)) for clip in clips] == texts
    scores = [result.sentences[0].alternatives[0].score for result in ensemble.run(clips)]
    assert scores == pytest.approx([best.score for best, *_ in found])


def test_an_ensemble_recognises_glosses_together():
    fine = networks.translator(True, seed=1)
    coarse = networks.translator(True, seed=2, pool_frames=4)
    clips = networks.clips([9])
    assert ensemble_of(fine, fine).translate(clips, glosses=True) == fine.translate(
        clips, glosses=True
    )
    [first], [second] = (
        ensemble_of(*members).run(clips, glosses=True)
        for members in ([fine, coarse], [coarse, fine])
    )
    assert first.words == second.words


def test_what_an_ensemble_cannot_do_is_refused(gaslt, chinese, data):
    with pytest.raises(InputError, match=r"cannot join an ensemble.*vocabulary"):
        Translator.load([gaslt, chinese[1]])
    with pytest.raises(InputError, match="stores its choice in one checkpoint"):
        tune(f"{gaslt}:{gaslt}", data)
    with_head = networks.translator(True, text="a b c")
    with pytest.raises(InputError, match="ensemble cannot stream"):
        ensemble_of(with_head, with_head).stream(waitk=1)
    with pytest.raises(InputError, match=r"member 2 .* no CTC head"):
        ensemble_of(with_head, networks.translator(text="a b c")).stream(ctc_weight=0.5)


def test_a_gloss_model_takes_strings_and_says_what_it_does_not_know():
    model = gloss_model(simultaneous=True)
    known, empty, partly, unknown = model.run([" C  A B", "", "A X B X", "a b"], waitk=2)
    frames = np.array([[6], [4], [5]], np.float32)
    assert known.words == model.stream(waitk=2).replay(frames)
    assert known.words[0].time_ms == 2000
    assert known.notice is None
    assert partly.text
    assert partly.notice == "the model does not know X."
    assert empty.text == unknown.text == ""
    assert "no glosses" in empty.notice
    assert "none of its glosses" in unknown.notice


def test_a_file_of_glosses_gives_a_line_for_each_line(tmp_path):
    model = gloss_model()
    source = tmp_path / "test.gloss"
    source.write_bytes("\ufeffA B\r\n\r\nC\r\n".encode())
    write_translations(model, [source], f"{tmp_path}/out/")
    first, last = model.translate(["A B", "C"])
    assert (tmp_path / "out" / "test.txt").read_text() == f"{first}\n\n{last}\n"
    with pytest.raises(InputError, match="no times"):
        write_translations(model, [source], tmp_path / "out.srt")


def test_two_stages_translate_the_recognised_glosses():
    recogniser = networks.translator(True)
    second = gloss_model()
    clips = networks.clips([9, 14, 5])
    glosses = recogniser.translate(clips, glosses=True)
    results = list(recogniser.run(clips, then=second, beam=3))
    assert all(glosses)
    assert [result.text for result in results] == second.translate(glosses, beam=3)
    assert [result.words[0].time_ms for result in results] == [900, 1400, 500]
    assert [result.sentences[0].end_ms for result in results] == [900, 1400, 500]
    with pytest.raises(InputError, match="translates glosses"):
        recogniser.run(clips, then=recogniser)


def test_streams_may_come_from_a_generator_but_not_twice():
    model = networks.translator(True)
    [clip] = networks.clips([20])
    stream = model.stream(waitk=1)
    stream.queue(clip)
    stream.close()
    with pytest.raises(InputError, match="same stream twice"):
        advance_streams([stream, stream])
    assert advance_streams(iter([stream])) == [model.stream(waitk=1).replay(clip)]


def test_a_stream_takes_glosses_as_text():
    model = gloss_model(simultaneous=True)
    stream = model.stream(waitk=1)
    words = stream.push("A") + stream.push("C B") + stream.finish()
    assert words == next(model.run(["A C B"], waitk=1)).words


@pytest.mark.parametrize(("name", "row"), [("rows.tsv", "s1\tA B"), ("rows.csv", "s1,A B")])
def test_a_table_is_not_read_as_glosses(tmp_path, name, row):
    (tmp_path / name).write_text(f"{row}\n")
    with pytest.raises(InputError, match="line 1: this has several columns"):
        gloss_model().inputs_in(tmp_path / name)


@pytest.mark.parametrize("name", ["other.pt", "other.npy", "other.MP4"])
def test_text_never_replaces_a_model_or_a_recording(tmp_path, name):
    np.save(tmp_path / "clip.npy", networks.clips([9])[0])
    out = tmp_path / name
    out.write_bytes(b"work")
    with pytest.raises(InputError, match="would get text"):
        write_translations(networks.translator(False), [tmp_path / "clip.npy"], out, overwrite=True)
    assert out.read_bytes() == b"work"
