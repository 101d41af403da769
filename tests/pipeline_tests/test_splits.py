import random

from release_tests.releases import FORMAT_1

from ssvae.data.examples import Example, text_hash
from ssvae.data.reading import ReadOptions, open_data
from ssvae_tfx.components.splits import EVAL, TRAIN, Sources, Splits


def numbered(count: int, start: int = 0) -> list[Example]:
    return [Example(f"text{index}", "ab"[index % 2]) for index in range(start, count)]


def test_the_hash_never_changes():
    # `printf 'one text' | sha256sum`. Another hash would evaluate old models on their own rows.
    assert text_hash("  One\nTEXT ") == 0xB94DDD8EA66566C0


def test_every_label_is_trained_on_and_no_unlabelled_copy_of_one(tmp_path, write_examples):
    rows = numbered(100)
    copies = [Example(f" {text.upper()}", None) for text, *_ in numbered(101)]
    data = write_examples(tmp_path / "data.jsonl", rows)
    extra = write_examples(tmp_path / "extra.jsonl", copies)
    splits = list(Splits(Sources(data=(data,), unlabeled=(extra,))))
    assert splits == [(TRAIN, row) for row in [*rows, copies[-1]]]


def test_an_eval_file_gives_its_labelled_rows_and_takes_their_copies(tmp_path, write_examples):
    rows = numbered(20)
    data = write_examples(tmp_path / "data.jsonl", rows)
    unseen = [rows[0], Example("a new text", "b")]
    eval_file = write_examples(tmp_path / "eval.jsonl", [*unseen, Example(rows[1].text, None)])
    splits = list(Splits(Sources(data=(data,), evaluation=(eval_file,))))
    assert splits == [(TRAIN, row) for row in rows[1:]] + [(EVAL, row) for row in unseen]


def tickets(count: int) -> list[Example]:
    """No two share a word."""
    chooser = random.Random(0)
    words = ["".join(chooser.choices("abcdefghiklmnop", k=7)) for _ in range(8 * count)]
    return [Example(" ".join(words[row::count]), "ab"[row % 2]) for row in range(count)]


def dressed(rows: list[Example]) -> list[Example]:
    forms = ("RE: {}", "{} (case 48213)", "{}\nKind regards, Ana")
    return [row._replace(text=form.format(row.text)) for form in forms for row in rows]


def test_near_copies_of_an_eval_files_rows_are_not_trained_on(tmp_path, write_examples):
    rows = tickets(30)
    data = write_examples(tmp_path / "data.jsonl", rows)
    eval_file = write_examples(tmp_path / "eval.jsonl", dressed(rows[:4]))
    splits = Splits(Sources(data=(data,), evaluation=(eval_file,)))
    assert [row for split, row in splits if split == TRAIN] == rows[4:]


def test_what_an_earlier_model_learnt_is_not_evaluated_and_its_spellings_stay(
    tmp_path, make_corpus, write_examples
):
    learnt = [
        row for row in open_data([FORMAT_1 / "texts.csv"], ReadOptions()).examples() if row.label
    ]
    new = make_corpus(60, 0, seed=1)
    rows = [Example(text, label.upper()) for text, label, _ in learnt + new]
    data = write_examples(tmp_path / "data.jsonl", rows)
    sources = Sources(data=(data,), evaluation=(data,))
    splits = list(Splits(sources, str(FORMAT_1 / "nvdm")))
    evaluated = {row for split, row in splits if split == EVAL}
    assert evaluated == set(new)
    assert {row for split, row in splits if split == TRAIN} == {*learnt, *new} - evaluated
