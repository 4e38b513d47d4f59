#!/usr/bin/env python
"""Write a toy sign language corpus: hand positions of several signers, with glosses and English text.

Signs come in the order TIME PERSON OBJECT VERB [NOT]; the text says "person [does not] verb the object time".
No dev or test sentence occurs in training.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np

PEOPLE = ("anna", "ben", "carla", "david", "emma")
OBJECTS = ("book", "car", "house", "letter", "photo", "window")
VERBS = ("buy", "clean", "find", "paint", "want")
TIMES = ("", "today", "tonight", "again")
WIDTH = 12  # x, y and four finger bends, for each hand
SIGNERS = 5


def sentences() -> list[tuple[list[str], str]]:
    """Every (glosses, text) of the grammar."""
    found = []
    for time, person, thing, verb, negated in itertools.product(
        TIMES, PEOPLE, OBJECTS, VERBS, (False, True)
    ):
        glosses = [word.upper() for word in (time, person, thing, verb, "not" * negated) if word]
        action = f"does not {verb}" if negated else f"{verb}s"
        found.append((glosses, f"{person} {action} the {thing} {time}".strip()))
    return found


class Signers:
    """A sign is a movement through three postures. Each signer has a size, a place and a pace."""

    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        words = (*PEOPLE, *OBJECTS, *VERBS, *TIMES[1:], "not")
        self.postures = {word.upper(): random.uniform(-1, 1, (3, WIDTH)) for word in words}
        self.size, self.pace = random.uniform(0.85, 1.15, (2, SIGNERS))
        self.place = random.normal(0, 0.15, (SIGNERS, WIDTH))

    def sign(self, glosses: list[str], signer: int) -> np.ndarray:
        postures = np.concatenate(
            [np.zeros((1, WIDTH)), *(self.postures[gloss] for gloss in glosses)]
        )
        postures = postures + self.random.normal(0, 0.08, postures.shape)
        times = np.cumsum(self.pace[signer] * self.random.uniform(1.5, 2.5, len(postures)))
        frames = np.arange(times[0], times[-1] + 1)
        path = np.stack([np.interp(frames, times, values) for values in postures.T], 1)
        return (
            self.size[signer] * path + self.place[signer] + self.random.normal(0, 0.03, path.shape)
        ).astype("f4")


def write_corpus(out: Path, sizes: dict[str, int], seed: int = 1) -> None:
    random = np.random.default_rng(seed)
    signers, pool = Signers(random), sentences()
    order = iter(random.permutation(len(pool)))
    (out / "clips").mkdir(parents=True, exist_ok=True)
    for split, size in sizes.items():
        rows = ["id\tfeatures\tsigner\tgloss\ttext"]
        for number in range(size):
            (glosses, text), signer, name = (
                pool[next(order)],
                int(random.integers(SIGNERS)),
                f"{split}-{number}",
            )
            np.save(out / "clips" / f"{name}.npy", signers.sign(glosses, signer))
            rows.append(
                f"{name}\tclips/{name}.npy\tsigner-{signer + 1}\t{' '.join(glosses)}\t{text}"
            )
        (out / f"{split}.tsv").write_text("\n".join(rows) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    write_corpus(out, {"train": 1000, "dev": 60, "test": 60})
    print(f"Wrote train.tsv, dev.tsv, test.tsv and clips/ to {out}; a frame is 80 ms.")
