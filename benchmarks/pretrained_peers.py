"""The peers that run on PyTorch, in an environment of their own, which need not have ssvae.

It reads one JSON object on standard input, and prints its prediction for each test text.
"""

import json
import sys
from contextlib import redirect_stdout
from tempfile import TemporaryDirectory
from typing import Any

SETFIT_STEPS = 300
# Weak regularisation suits vectors of unit length; the libraries' default would flatter us.
HEAD = {"C": 100, "max_iter": 1000}


def logistic(name: str, texts: list[str], labels: list[str], asked: list[str], seed: int) -> Any:
    from sentence_transformers import SentenceTransformer
    from sklearn.linear_model import LogisticRegression

    encoder, prefix = SentenceTransformer(name), "query: " * ("e5-" in name)
    known, new = (
        encoder.encode([prefix + text for text in each], normalize_embeddings=True)
        for each in (texts, asked)
    )
    return LogisticRegression(**HEAD).fit(known, labels).predict(new)


def setfit(name: str, texts: list[str], labels: list[str], asked: list[str], seed: int) -> Any:
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(name, head_params=HEAD)
    with TemporaryDirectory() as scratch:
        # A whole epoch of its pairs would take hours on a CPU.
        arguments = TrainingArguments(
            scratch, max_steps=SETFIT_STEPS, seed=seed, report_to="none", save_strategy="no"
        )
        rows = Dataset.from_dict({"text": texts, "label": labels})
        Trainer(model=model, args=arguments, train_dataset=rows).train()
    return model.predict(asked)


if __name__ == "__main__":
    request = json.load(sys.stdin)
    with redirect_stdout(sys.stderr):
        predicted = {"logistic": logistic, "setfit": setfit}[request.pop("peer")](**request)
    json.dump(list(map(str, predicted)), sys.stdout)
