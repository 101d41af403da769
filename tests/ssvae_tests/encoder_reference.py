"""Writes encoder_reference.npz. Run it where sentence-transformers is installed."""

from pathlib import Path

import numpy as np

PATH = Path(__file__).with_suffix(".npz")
PREFIXES = {"sentence-transformers/all-MiniLM-L6-v2": "", "intfloat/e5-small-v2": "query: "}
TEXTS = [
    "My card was charged twice, please help!",
    "",
    "Crème brûlée in der Straße… ½ price: $3.50+tax (naïve_user@example.org) “quoted” ﬁne",
    "東京タワーへ行きました。 한국어 ΟΔΥΣΣΕΥΣ İstanbul Привет, мир 🙂 हिन्दी",
    "tabs\tand\nlines\u2028and\u00a0spaces, zero\u200bwidth, soft\u00adhyphen, bell\x07, \ufffd",
    "a" * 101 + " " + "b" * 100,
    "It goes on, unbelievably, and on. " * 90,
]

if __name__ == "__main__":
    from sentence_transformers import SentenceTransformer

    np.savez(
        PATH,
        *(
            SentenceTransformer(name).encode([prefix + text for text in TEXTS])
            for name, prefix in PREFIXES.items()
        ),
    )
