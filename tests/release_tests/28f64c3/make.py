"""Wrote this folder, with the code of commit 28f64c3. From the repository's root:

    git worktree add ../release 28f64c3
    PYTHONPATH=$(realpath ../release) .venv/bin/python tests/release_tests/28f64c3/make.py

Models that are here already are kept, and only asked again. Never run it with later code: a
test that fails on these files has found a break.
"""

import json
import os
import pickle
import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import keras
import numpy as np
from safetensors.numpy import save_file

import keras_models
import ssvae

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1]))

from release_tests import interface, questions  # noqa: E402

TOPICS = {
    "cooking": ["butter", "flour", "oven", "simmer", "garlic", "crème"],
    "music": ["guitar", "chord", "tempo", "violin", "melody", "музыка"],
    "space": ["orbit", "rocket", "comet", "lunar", "galaxy", "星"],
}
WORDS = [word for words in TOPICS.values() for word in words]
FILLER = ["the", "a", "of", "and", "with", "today"]
SYNONYMS = {"ghee": "cooking", "lute": "music", "sun": "space"}
TINY = {
    "ssvae": {"embedding_dim": 6, "units": 6, "latent_dim": 3, "negatives": 0, "dropout": 0.1},
    "nvdm": {"hidden_units": 8, "latent_dim": 3, "classifier_units": 8},
    "training": {"learning_rate": 0.03, "warmup_steps": 10, "unlabeled_batch_size": 16},
}


def corpus(multi_label=False):
    """Words of other topics keep the probabilities off 0 and 1, where a change would hide."""
    rng, texts, labels = random.Random(0), [], []
    for index in range(150):
        topics = [list(TOPICS)[index % 3]]
        if multi_label:
            topics = sorted({*topics, rng.choice(list(TOPICS))})
        words = [word for topic in topics for word in rng.choices(TOPICS[topic], k=3)]
        words += rng.choices(WORDS, k=3) + rng.choices(FILLER, k=2)
        rng.shuffle(words)
        texts.append(" ".join(words))
        labels.append(None if index >= 90 else topics if multi_label else topics[0])
    return texts, labels


def write_inputs():
    rng = np.random.default_rng(0)
    rows = (f"{text},{label or ''}\n" for text, label in zip(*corpus(), strict=True))
    Path("texts.csv").write_text("text,label\n" + "".join(rows), encoding="utf-8")
    lines = (" ".join([word, *map(str, rng.normal(size=6).round(2))]) + "\n" for word in WORDS)
    Path("vectors.txt").write_text("".join(lines), encoding="utf-8")


def write_bert(folder, width=8, positions=32):
    """One layer of random weights, in which the words of a topic lie close together."""
    rng = np.random.default_rng(0)
    topic_of = {word: topic for topic, words in TOPICS.items() for word in words} | SYNONYMS
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "##s", "##ing", *FILLER, *topic_of]
    centres = {topic: rng.normal(size=width) for topic in [*TOPICS, None]}
    table = [centres[topic_of.get(word)] + rng.normal(0, 0.3, width) for word in words]
    tensors = {
        "embeddings.word_embeddings.weight": np.array(table),
        "embeddings.position_embeddings.weight": rng.normal(0, 0.1, (positions, width)),
        "embeddings.token_type_embeddings.weight": rng.normal(0, 0.1, (2, width)),
    }
    block = "encoder.layer.0."
    dense = [f"attention.self.{name}" for name in ("query", "key", "value")]
    for name in [*dense, "attention.output.dense", "intermediate.dense", "output.dense"]:
        tensors[f"{block}{name}.weight"] = rng.normal(0, 0.2, (width, width))
        tensors[f"{block}{name}.bias"] = rng.normal(0, 0.1, width)
    for name in ("embeddings", f"{block}attention.output", f"{block}output"):
        tensors[f"{name}.LayerNorm.weight"] = rng.normal(1, 0.1, width)
        tensors[f"{name}.LayerNorm.bias"] = rng.normal(0, 0.1, width)
    config = {"vocab_size": len(words), "max_position_embeddings": positions}
    config |= {"hidden_size": width, "intermediate_size": width}
    config |= {"num_hidden_layers": 1, "num_attention_heads": 2}
    folder.mkdir(exist_ok=True)
    (folder / "vocab.txt").write_text("\n".join(words) + "\n", encoding="utf-8")
    (folder / "config.json").write_text(json.dumps(config) + "\n")
    stored = {name: value.astype("float32") for name, value in tensors.items()}
    save_file(stored, folder / "model.safetensors")


def classifier_of(sections=None, **arguments):
    sections = sections or {}
    settings = {key: TINY.get(key, {}) | sections.get(key, {}) for key in TINY | sections}
    return ssvae.TextClassifier(settings=settings, verbose=False, **{"epochs": 10, **arguments})


def own_classifier():
    inputs = [keras.Input((None, 6)), keras.Input((None,), dtype="bool")]
    return keras.Model(inputs, keras.layers.Dense(3)(questions.MeanOfWords()(*inputs)))


def write_folders():
    recipes = {
        "auto": classifier_of({"auto": {"class_weights": {"space": 1.5}}}),
        "auto_encoder": classifier_of(
            {"auto": {"network": "none", "prefix": "today "}}, encoder="bert"
        ),
        "auto_out_of_time": classifier_of(minutes=0.3, epochs=None),
        "auto_multi_label": classifier_of(),
        "ssvae": classifier_of({"ssvae": {"batch_norm": True, "estimator": "s1"}}, model="ssvae"),
        "nvdm": classifier_of(model="nvdm"),
        "own_classifier": classifier_of(classifier=own_classifier()),
    }
    for name, classifier in recipes.items():
        if not Path(name).exists():
            classifier.fit(*corpus(multi_label="multi" in name)).save(name)
            Path(name, "report.html").unlink()

    def record(name):
        return json.loads(next(Path(name).glob("*.record.json")).read_bytes())

    assert record("auto")["network"]["kept"] and record("auto_multi_label")["network"]["kept"]
    assert record("auto_out_of_time")["out_of_time"] and record("auto_encoder")["encoded"]


def write_pickle(path):
    # As strings, these sort in another order.
    numbers = {"cooking": 10, "music": 2, "space": 33, None: -1}
    texts, labels = corpus()
    classifier = classifier_of({"auto": {"network": "none"}}, unlabeled_value=-1)
    path.write_bytes(pickle.dumps(classifier.fit(texts, [numbers[each] for each in labels])))


def write_keras_files():
    keras.utils.set_random_seed(0)
    # Left unbuilt, as a user would leave it: such a file has no build config.
    model = keras_models.SSVAE(
        keras.layers.Embedding(10, 4),
        keras_models.RecurrentClassifier(3, 4),
        keras_models.SequenceEncoder(3, 4, 2),
        keras_models.SequenceDecoder(10, 3, 4, 2, label_bias=True),
        keras_models.LeaveOneOutSampling(),
        class_prior=[0.5, 0.3, 0.2],
    )
    model.compile(keras.optimizers.SGD(0.1), run_eagerly=True)
    model.fit(questions.TOKEN_IDS, np.array([2, -1, 0, 1]), epochs=3, verbose=0)
    model.save("ssvae.keras")

    model = keras_models.NVDM(
        10, keras_models.BagEncoder(4, 2), keras.layers.Dense(2), keras_models.LabelThreshold()
    )
    model.build(None)
    model.compile(keras.optimizers.Adam(0.1), run_eagerly=True)
    model.fit(questions.COUNTS, np.array([[1, 0], [-1, -1], [1, 1], [0, 1]]), epochs=3, verbose=0)
    model.save("nvdm.keras")


def write_json(name, entries):
    """One line for each entry of an entry, so that the file can be read and searched."""

    def block(entry):
        pairs = entry.items()
        return ",\n".join(f'  "{k}": {json.dumps(v, ensure_ascii=False)}' for k, v in pairs)

    blocks = (f' "{key}": {{\n{block(entry)}\n }}' for key, entry in entries.items())
    Path(name).write_text("{\n" + ",\n".join(blocks) + "\n}\n", encoding="utf-8")


def write_answers(scratch):
    answers = {}
    for name, abilities in questions.FOLDERS.items():
        classifier = questions.load(name)
        answers[name] = questions.ask(classifier, abilities)
        if name in questions.EXPORTED:
            answers[f"{name} exported"] = questions.ask_saved_model(classifier.export(scratch))
    answers["classifier.pickle"] = questions.ask(
        pickle.loads(Path("classifier.pickle").read_bytes())
    )
    for name in ("ssvae.keras", "nvdm.keras"):
        answers[name] = questions.ask_keras_file(Path(name))
    write_json("answers.json", answers)


def write_interface():
    # TFX comes last, since it changes `tf.keras`.
    described = {name: interface.describe_package(name) for name in ("ssvae", "keras_models")}
    described["ssvae command"] = interface.describe_program("ssvae")
    described["ssvae-pipeline command"] = interface.describe_program("ssvae-pipeline")
    described["ssvae_tfx"] = interface.describe_package("ssvae_tfx")
    write_json("interface.json", described)


if __name__ == "__main__":
    if not Path(ssvae.__file__).with_name("committee_model.py").exists():
        sys.exit(f"{ssvae.__file__} is not the code of 28f64c3")
    os.chdir(HERE)  # A manifest holds paths as they were given.
    with TemporaryDirectory() as scratch:
        os.environ["SSVAE_CACHE"] = str(Path(scratch, "cache"))
        write_inputs()
        write_bert(Path("bert"))
        write_folders()
        if not Path("classifier.pickle").exists():
            write_pickle(Path("classifier.pickle"))
        if not Path("nvdm.keras").exists():
            write_keras_files()
        write_answers(Path(scratch, "serving"))
    write_interface()
