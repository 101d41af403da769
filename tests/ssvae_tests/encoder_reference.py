"""Tiny random encoders, and what sentence-transformers makes of them and of real ones.

Run it where sentence-transformers and sentencepiece are installed, to write encoder_reference.npz.
That holds the vectors, the tiny SentencePiece model, and the options of a current save.
Given some names of TINY or REAL, it makes only theirs again.
"""

import io
import json
import string
import sys
import unicodedata
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from safetensors.numpy import save_file

PATH = Path(__file__).with_suffix(".npz")
REAL = {
    "sentence-transformers/all-MiniLM-L6-v2": "",
    "sentence-transformers/all-mpnet-base-v2": "",
    "intfloat/e5-small-v2": "query: ",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "",
    "sentence-transformers/paraphrase-multilingual-mpnet-base-v2": "",
    "FacebookAI/xlm-roberta-base": "",
    "ibm-granite/granite-embedding-small-english-r2": "",
}
# The model's type, its tokeniser's class, its pooling, and whether it normalises.
TINY = {
    "bert": ("bert", "BertTokenizer", "cls_token", True),
    "mpnet": ("mpnet", "MPNetTokenizer", "mean_tokens", True),
    "bert-sentencepiece": ("bert", "PreTrainedTokenizerFast", "mean_tokens", False),
    "xlm-roberta": ("xlm-roberta", "XLMRobertaTokenizer", "mean_tokens", False),
    "modernbert": ("modernbert", "PreTrainedTokenizerFast", "mean_tokens", True),
}
TEXTS = [
    "My card was charged twice, please help!",
    "",
    "Crème brûlée in der Straße… ½ price: $3.50+tax (naïve_user@example.org) “quoted” ﬁne",
    "東京タワーへ行きました。 한국어 ΟΔΥΣΣΕΥΣ İstanbul Привет, мир 🙂 हिन्दी",
    "tabs\tand\nlines\u2028and\u00a0spaces, zero\u200bwidth, soft\u00adhyphen, bell\x07, \ufffd",
    "a" * 101 + " " + "b" * 100,
    "It goes on, unbelievably, and on. " * 90,
    "  next\x85line, vertical\x0btab, nul\x00, x▁y, 𓀀𓀁 ｶﾞｷﾞ ＡＢＣ 👩\u200d👧 ❤️ jajajaja!!!!!!! ",
    unicodedata.normalize("NFD", "Tiếng Việt, café, 한국어, がぎ"),
]
SENTENCEPIECE = "sentencepiece.bpe.model"
_WIDTH, _HEADS, _DEPTH, _POSITIONS, _MAX_TOKENS, _VOCABULARY = 16, 2, 2, 160, 150, 300
_FAIRSEQ = ["<s>", "<pad>", "</s>", "<unk>"]


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content)
        (folder / name).write_text(text, "utf-8")


def write_tiny(folder, family, stored, layout):
    """`layout` is "old", as version 2 of sentence-transformers saved a model, or "current"."""
    if layout == "current":
        write_files(folder, json.loads(stored[f"{family} files"].tobytes()))
    else:
        write_files(folder, _old_files(family, stored))
    if layout == "old" and family == "xlm-roberta":
        (folder / SENTENCEPIECE).write_bytes(stored[SENTENCEPIECE].tobytes())
    save_file(_weights(TINY[family][0]), folder / "model.safetensors")
    return folder


def _old_files(family, stored):
    model_type, tokenizer_class, pooling, normalize = TINY[family]
    config = {"model_type": model_type, "vocab_size": _VOCABULARY, "layer_norm_eps": 1e-5}
    config |= {"hidden_size": _WIDTH, "intermediate_size": 2 * _WIDTH}
    config |= {"num_attention_heads": _HEADS, "num_hidden_layers": _DEPTH}
    config |= {"max_position_embeddings": _POSITIONS, "pad_token_id": int(model_type != "bert")}
    modules = ["Transformer", "Pooling", "Normalize"][: 2 + normalize]
    flags = {f"pooling_mode_{mode}": mode == pooling for mode in ("cls_token", "mean_tokens")}
    tokenizer = {"tokenizer_class": tokenizer_class, "do_lower_case": True}
    if family == "modernbert":
        config |= {"local_attention": 12, "global_rope_theta": 500.0, "local_rope_theta": 50.0}
        config |= {"bos_token_id": 2, "eos_token_id": 3, "cls_token_id": 2, "sep_token_id": 3}
        tokenizer |= {"cls_token": "[CLS]", "sep_token": "[SEP]", "pad_token": "[PAD]"}
        tokenizer |= {"model_input_names": ["input_ids", "attention_mask"]}
    elif family != "bert":
        tokenizer |= {"cls_token": "<s>", "sep_token": "</s>", "pad_token": "<pad>"}
    files = {
        "config.json": config,
        "tokenizer_config.json": tokenizer,
        "sentence_bert_config.json": {"max_seq_length": _MAX_TOKENS, "do_lower_case": False},
        "1_Pooling/config.json": {"word_embedding_dimension": _WIDTH, **flags},
        "modules.json": [
            {
                "idx": index,
                "name": str(index),
                "path": f"{index}_{module}" if index else "",
                "type": f"sentence_transformers.models.{module}",
            }
            for index, module in enumerate(modules)
        ],
    }
    if family not in ("bert", "mpnet"):
        name = "byte pairs" if family == "modernbert" else "tokenizer.json"
        return files | {"tokenizer.json": stored[name].tobytes().decode()}
    letters = [*string.ascii_lowercase, *"οδυσεприветм東京", "an", "ing", "on"]
    pieces = [*_FAIRSEQ, "<mask>"] if family == "mpnet" else []
    pieces += ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation, "card", "goes"]
    pieces += [*letters, *(f"##{letter}" for letter in letters)]
    return files | {"vocab.txt": "\n".join(pieces) + "\n"}


def _weights(model_type):
    # Unlike a Generator's, this stream is the same in every version of NumPy.
    random = np.random.RandomState(0)
    if model_type == "modernbert":
        return _modernbert_weights(random)
    shapes = {
        "embeddings.word_embeddings.weight": (_VOCABULARY, _WIDTH),
        "embeddings.position_embeddings.weight": (_POSITIONS, _WIDTH),
    }
    if model_type == "mpnet":
        shapes["encoder.relative_attention_bias.weight"] = (32, _HEADS)
        attention, norm = ["attn.q", "attn.k", "attn.v", "attn.o"], "LayerNorm"
    else:
        shapes["embeddings.token_type_embeddings.weight"] = (2, _WIDTH)
        attention = ["self.query", "self.key", "self.value", "output.dense"]
        norm = "output.LayerNorm"
    block = {f"attention.{name}": (_WIDTH, _WIDTH) for name in attention}
    block |= {"intermediate.dense": (2 * _WIDTH, _WIDTH), "output.dense": (_WIDTH, 2 * _WIDTH)}
    block |= {f"attention.{norm}": (_WIDTH,), "output.LayerNorm": (_WIDTH,)}
    layers = {f"encoder.layer.{i}.{name}": block[name] for i in range(_DEPTH) for name in block}
    for name, shape in (layers | {"embeddings.LayerNorm": (_WIDTH,)}).items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return {
        name: random.normal(name.endswith("Norm.weight"), 0.3, shape).astype("float32")
        for name, shape in shapes.items()
    }


def _modernbert_weights(random):
    block = {"attn.Wqkv": (3 * _WIDTH, _WIDTH), "attn.Wo": (_WIDTH, _WIDTH)}
    block |= {"mlp.Wi": (4 * _WIDTH, _WIDTH), "mlp.Wo": (_WIDTH, 2 * _WIDTH), "mlp_norm": (_WIDTH,)}
    shapes = {f"layers.{i}.{name}": block[name] for i in range(_DEPTH) for name in block}
    shapes |= dict.fromkeys(["embeddings.norm", "layers.1.attn_norm", "final_norm"], (_WIDTH,))
    shapes["embeddings.tok_embeddings"] = (_VOCABULARY, _WIDTH)
    return {
        f"{name}.weight": random.normal(name.endswith("norm"), 0.3, shape).astype("float32")
        for name, shape in shapes.items()
    }


def _train_byte_pairs():
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(
        vocab_size=_VOCABULARY - 2,
        special_tokens=["[UNK]", "[PAD]", "[CLS]", "[SEP]"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
    )
    tokenizer.train_from_iterator(
        [*TEXTS[:6], TEXTS[6][:99], *TEXTS[7:], "\n\n it's " * 9], trainer
    )
    tokenizer.add_tokens(["   ", "  "])
    ends = [("[CLS]", 2), ("[SEP]", 3)]
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A [SEP]", special_tokens=ends)
    return {"byte pairs": _array(tokenizer.to_str().encode())}


def _array(content):
    return np.frombuffer(content, np.uint8)


def _train_sentencepiece(scratch):
    import sentencepiece
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

    rules = dict.fromkeys("\t\n\u2028\u00a0\u200b\u200d\ufffd▁", " ")
    rules |= dict.fromkeys("\x01\x07\x0b", "")
    rules |= {each: unicodedata.normalize("NFKC", each) for each in [*"…½ﬁＡｶｷﾞ", "ｶﾞ"]}
    rules |= {unicodedata.normalize("NFD", each): each for each in "éêếẹệ한が"}
    lines = [
        "\t".join(" ".join(f"{ord(each):X}" for each in side) for side in rule)
        for rule in rules.items()
    ]
    (scratch / "rules.tsv").write_text("\n".join(lines) + "\n")
    file = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*TEXTS[:4], TEXTS[6][:99], "éêếẹệ がガカ ja jaja !! !!! aa"] * 3),
        model_writer=file,
        vocab_size=200,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_tsv=str(scratch / "rules.tsv"),
        minloglevel=2,
    )
    # The model records where its rules were.
    model = file.getvalue().replace(bytes(scratch), b"-" * len(bytes(scratch)))
    # The rules' field follows their name: a tag, and a length of two bytes.
    tag, low, high, *rest = model.partition(b"user_defined")[2]
    assert (tag, low >> 7, high >> 7) == (0x12, 1, 0)
    trained = sentencepiece.SentencePieceProcessor(model_proto=model)
    pieces = [(trained.id_to_piece(i), trained.get_score(i)) for i in range(3, len(trained))]
    scored = [*((token, 0.0) for token in _FAIRSEQ), *pieces, ("<mask>", 0.0)]
    tokenizer = Tokenizer(models.Unigram(scored, unk_id=3))
    tokenizer.normalizer = normalizers.Precompiled(bytes(rest[: low - 128 + 128 * high]))
    steps = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    ends = [("<s>", 0), ("</s>", 2)]
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=ends)
    return {SENTENCEPIECE: _array(model), "tokenizer.json": _array(tokenizer.to_str().encode())}


def _main(scratch):
    from sentence_transformers import SentenceTransformer

    names = sys.argv[1:] or [*TINY, *REAL]
    stored = dict(np.load(PATH)) if sys.argv[1:] else _train_sentencepiece(scratch)
    stored |= _train_byte_pairs() if "modernbert" in names else {}
    for family in TINY.keys() & names:
        old, current = write_tiny(scratch / family, family, stored, "old"), scratch / f"{family}-2"
        model = SentenceTransformer(str(old))
        stored[family] = model.encode(TEXTS)
        model.save(str(current), create_model_card=False)
        np.testing.assert_allclose(SentenceTransformer(str(current)).encode(TEXTS), stored[family])
        files = {str(p.relative_to(current)): p.read_text("utf-8") for p in current.rglob("*.json")}
        stored[f"{family} files"] = _array(json.dumps(files).encode())
    for name in REAL.keys() & names:
        model = SentenceTransformer(name, model_kwargs={"dtype": "float32"})
        texts = [REAL[name] + text for text in TEXTS]
        stored[name.partition("/")[2]] = model.encode(texts, batch_size=1)
    np.savez_compressed(PATH, **stored)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        _main(Path(scratch))
