"""The two-stage baseline: one model recognises glosses, and another translates them into text."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from slt_fairseq.inference.results import Translation

_AT_ONCE = 64  # recordings whose glosses are translated together


def translate_glosses(
    recognised: Iterable[Translation],
    translate: Callable[[list[str]], Iterator[Translation]],
    separator: str,
) -> Iterator[Translation]:
    """Put text in the place of each sentence's glosses. It keeps the sentence's times."""
    recognised = iter(recognised)
    for group in iter(lambda: list(islice(recognised, _AT_ONCE)), []):
        lines = [sentence.text for glossed in group for sentence in glossed.sentences]
        texts = translate(lines)
        for glossed in group:
            yield _with_text(glossed, texts, separator)


def _with_text(glossed: Translation, texts: Iterator[Translation], separator: str) -> Translation:
    """Takes as many `texts` as `glossed` has sentences."""
    result = replace(glossed, separator=separator, words=[], sentences=[])
    known_at = {gloss.sentence_ms: gloss.time_ms for gloss in glossed.words}
    notices = [glossed.notice]
    for signed, text in zip(glossed.sentences, texts):
        notices.append(text.notice)
        if text.error:
            result.error = f"{glossed.name}: its glosses cannot be translated: {text.error}"
        for sentence in text.sentences:
            result.sentences.append(replace(signed, alternatives=sentence.alternatives))
        for word in text.words:
            time_ms = known_at[signed.start_ms]
            result.words.append(replace(word, time_ms=time_ms, sentence_ms=signed.start_ms))
    if result.error:
        return replace(result, words=[], sentences=[])
    result.notice = " ".join(dict.fromkeys(filter(None, notices))) or None
    return result
