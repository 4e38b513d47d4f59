#!/usr/bin/env python
"""Write a toy sign language corpus: several signers' hand positions, glosses and English text.

Signs come in the order TIME PERSON OBJECT VERB [NOT], and the text says "person [does not] verb
the object time". No dev or test sentence occurs in training.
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
    choices = itertools.product(TIMES, PEOPLE, OBJECTS, VERBS, ("", "not"))
    for time, person, thing, verb, negation in choices:
        glosses = [word.upper() for word in (time, person, thing, verb, negation) if word]
        action = f"does not {verb}" if negation else f"{verb}s"
        text = f"{person} {action} the {thing} {time}".strip()
        found.append((glosses, text))
    return found


class Signers:
    """A sign is a movement through three postures. Each signer has a size, a place and a pace."""

    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        words = (*PEOPLE, *OBJECTS, *VERBS, *TIMES[1:], "not")
        self.postures = {word.upper(): random.uniform(-1, 1, (3, WIDTH)) for word in words}
        self.size = random.uniform(0.85, 1.15, SIGNERS)
        self.pace = random.uniform(0.85, 1.15, SIGNERS)
        self.place = random.normal(0, 0.15, (SIGNERS, WIDTH))

    def sign(self, glosses: list[str], signer: int) -> np.ndarray:
        """Returns (frames, WIDTH)."""
        rest = np.zeros((1, WIDTH))
        postures = np.concatenate([rest, *(self.postures[gloss] for gloss in glosses)])
        postures += self.random.normal(0, 0.08, postures.shape)
        durations = self.pace[signer] * self.random.uniform(1.5, 2.5, len(postures))
        times = np.cumsum(durations)
        frames = np.arange(times[0], times[-1] + 1)
        path = np.stack([np.interp(frames, times, values) for values in postures.T], 1)
        jitter = self.random.normal(0, 0.03, path.shape)
        return (self.size[signer] * path + self.place[signer] + jitter).astype("f4")


def write_corpus(out: Path, sizes: dict[str, int], seed: int = 1) -> None:
    random = np.random.default_rng(seed)
    signers = Signers(random)
    pool = sentences()
    order = iter(random.permutation(len(pool)))
    (out / "clips").mkdir(parents=True, exist_ok=True)
    for split, size in sizes.items():
        rows = ["id\tfeatures\tsigner\tgloss\ttext"]
        for number in range(size):
            glosses, text = pool[next(order)]
            signer = int(random.integers(SIGNERS))
            name = f"{split}-{number}"
            clip = f"clips/{name}.npy"
            np.save(out / clip, signers.sign(glosses, signer))
            cells = [name, clip, f"signer-{signer + 1}", " ".join(glosses), text]
            rows.append("\t".join(cells))
        (out / f"{split}.tsv").write_text("\n".join(rows) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=Path, help="the folder to write")
    out = parser.parse_args().out
    write_corpus(out, {"train": 1000, "dev": 60, "test": 60})
    print(f"Wrote train.tsv, dev.tsv, test.tsv and clips/ to {out}; a frame is 80 ms.")
