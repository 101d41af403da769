import errno
import os

import pytest

from ssvae.base.errors import InputError
from ssvae.data.examples import text_hash
from ssvae.data.reading import ReadOptions, open_data
from ssvae.data.reading.cells import guarded
from ssvae.data.relabeling import combined
from ssvae.labeling import views
from ssvae.labeling.advice import Advice, Batch, Guess, Suspect, is_reserved
from ssvae.labeling.state import key_of

from .conftest import trained_on, write_table

BLANK = [(f"text number {index}", "") for index in range(100)]
AWKWARD = [
    '=HYPERLINK("x")',
    "'=quoted already",
    'commas, "quotes"\r\nand lines',
    "  spaces around  ",
    "שלום, עולם",
    "<b>markup</b> 星 🙂",
    "text",
    "12",
]


def give(session, texts, *names):
    session.label([key_of(text) for text in texts], [], names)


def ordinary(folder):
    data = open_data([folder / "labels.csv"], ReadOptions())
    return {f"{each:016x}" for each in data.given.keys() - set(data.suggested)}


def test_train_and_the_next_run_read_back_any_text_and_any_name(open_session, tmp_path):
    session = open_session([(guarded(text), "") for text in AWKWARD])
    names = ["=sum", "a, b", "דחוף", "<i>", "1", 'say "no"', "-", "x;y"]
    for text, name in zip(AWKWARD, names, strict=True):
        give(session, [text], name)
    assert trained_on(tmp_path / "out") == dict(zip(AWKWARD, names, strict=True))
    assert open_session().state == session.state
    assert "\n=" not in (tmp_path / "out" / "labels.csv").read_text()


def test_several_classes_or_none_reach_train(open_session, tmp_path):
    session = open_session(BLANK[:3], multi_label=True)
    for (text, _), names in zip(BLANK, [("a, b", "c"), ("c",), ()], strict=False):
        give(session, [text], *names)
    assert list(trained_on(tmp_path / "out").values()) == [("a, b", "c"), ("c",), ()]
    assert open_session().state == session.state
    with pytest.raises(InputError, match="several classes, or none"):
        session.allow_several(False)


def test_ids_are_kept_and_copies_are_one_text(open_session, tmp_path):
    rows = [
        (7, "Card lost", "called"),
        (8, "card  LOST", "wrote"),
        (9, "", "app"),
        (10, "Hi you", "app"),
    ]
    session = open_session(rows, header=("ticket_id", "text", "notes"))
    assert len(session.texts) == 2
    give(session, ["Card lost"], "cards")
    lines = (tmp_path / "out" / "labels.csv").read_text("utf-8-sig").splitlines()
    assert lines[0] == "text,label,suggested,ticket_id"
    assert lines[-1].startswith("Card lost,cards,") and lines[-1].endswith(",7")


@pytest.mark.parametrize("name", ["", "  ", "[a, b]", '["a"]', "x" * 201])
def test_a_name_that_train_would_misread_is_refused(open_session, name):
    with pytest.raises(InputError):
        open_session(BLANK).add_class(name)


def test_a_name_in_another_case_is_the_same_class_but_can_respell_it(open_session):
    session = open_session([("one", "Bug"), ("two", ""), ("three", "ask")])
    give(session, ["two"], " bug ")
    assert list(session.state.classes) == ["Bug", "ask"]
    session.rename("Bug", "BUG")
    assert [entry.names for entry in session.state.labels.values()] == [
        ("BUG",),
        ("ask",),
        ("BUG",),
    ]


def test_every_change_can_be_undone_on_disk(open_session):
    session = open_session([("one", "a"), ("two", "a"), ("three", "b"), *BLANK], {"c": "the third"})
    changes = [
        lambda: give(session, [BLANK[0][0]], "d"),
        lambda: session.skip([key_of(BLANK[1][0])]),
        lambda: session.add_class("e"),
        lambda: session.split("a", "f", [key_of("two")]),
        lambda: session.rename("b", "c"),
        lambda: session.rename("a", "g"),
        lambda: session.delete("d"),
        lambda: session.allow_several(True),
        lambda: session.set_batches(False),
    ]
    states = []
    for change in changes:
        states.append(session.state)
        change()
    labels = {entry.text: entry.names for entry in session.state.labels.values()}
    assert labels == {"one": ("g",), "two": ("f",), "three": ("c",)}
    assert session.state.classes == {"c": "the third", "g": "", "e": "", "f": ""}
    assert open_session().state == session.state
    for state in reversed(states):
        session.undo()
        assert open_session().state == state


def test_a_grown_file_brings_its_new_labels_and_undoes_none_of_the_pages(open_session, tmp_path):
    rows = {"kept": "a", "moved": "a", "renamed": "b", "deleted": "c", "fixed": "a", "mine": ""}
    session = open_session(rows.items(), {"b": "described"})
    give(session, ["moved", "mine"], "d")
    session.rename("b", "bee")
    session.delete("c")
    del rows["kept"]
    rows |= {"new": "B", "blank": "", "fixed": "b", "mine": "a", "moved": "b"}
    session = open_session(sorted(rows.items()), {"b": "described"})
    assert trained_on(tmp_path / "out") == {
        **{"kept": "a", "moved": "d", "mine": "d"},
        **dict.fromkeys(["renamed", "new", "fixed"], "bee"),
    }
    assert session.state.classes == {"bee": "described", "a": "", "d": ""}
    assert all(session.is_open(key_of(text)) for text in ("blank", "deleted"))


def test_an_edit_to_labels_csv_is_taken_in(open_session, tmp_path):
    session = open_session(BLANK)
    give(session, ["text number 1"], "a")
    rows = [("text number 1", "b", "asked Kim"), ("from elsewhere", "a", "")]
    write_table(tmp_path / "out" / "labels.csv", rows, ("text", "label", "notes"))
    assert session.follow_edits()
    give(session, ["text number 2"], "a")
    labels = {"text number 1": "b", "from elsewhere": "a", "text number 2": "a"}
    assert trained_on(tmp_path / "out") == labels
    assert "asked Kim" in (tmp_path / "out" / "labels.csv").read_text()
    assert not session.follow_edits()


def test_an_older_copy_of_labels_csv_drops_no_label_but_an_emptied_cell_does(
    open_session, tmp_path
):
    session = open_session(BLANK)
    give(session, ["text number 1", "text number 2"], "a")
    give(session, ["text number 3"], "b")
    write_table(tmp_path / "out" / "labels.csv", [("text number 1", "a"), ("text number 2", "")])
    assert session.follow_edits()
    assert trained_on(tmp_path / "out") == {"text number 1": "a", "text number 3": "b"}
    assert open_session().state == session.state


def test_a_model_is_told_what_the_files_names_have_become(open_session):
    session = open_session([(name, name) for name in ("a", "b", "c", "d", "e")])
    for old, new in [("a", "first"), ("b", "first"), ("c", "C"), ("e", "last")]:
        session.rename(old, new)
    session.delete("d")
    session.add_class("e")
    found = session.state.relabeling({"old": "a", "older": "d"})
    assert found == {"a": "first", "b": "first", "old": "first"} == combined(found)


def test_a_label_that_cannot_be_written_is_not_taken(open_session, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    session = open_session([("one", "a"), *BLANK])
    card = session.card()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError):
        session.label(card.keys, ["a"])
    assert (session.card(), trained_on(tmp_path / "out")) == (card, {"one": "a"})


def test_a_stale_tab_follows_a_renaming_and_cannot_bring_a_class_back(open_session):
    session = open_session([("one", "a"), ("two", "b"), ("three", "")])
    session.rename("a", "first")
    session.delete("b")
    session.label([key_of("three")], ["a"])
    with pytest.raises(InputError, match="no class 'b'"):
        session.label([key_of("three")], ["b"])
    assert [entry.names for entry in session.state.labels.values()] == [("first",)] * 2


def test_the_ordinary_labels_are_a_sample_that_no_choice_has_shaped(open_session, tmp_path):
    session = open_session(BLANK, {"a": "", "b": ""})
    order = [f"{each:016x}" for each in sorted(text_hash(text) for text, _ in BLANK)]
    others = [key for key in order if not is_reserved(key)]
    session.hear(
        Advice([Batch(others[at : at + 3], Guess(("a",), ("a", "b"))) for at in range(30)])
    )
    session.label([order[1], order[-1]], ["b"])  # from a search
    guessed = []
    for _ in range(12):
        card = session.card()
        guessed.append(card.guess is not None)
        session.label(card.keys, ["a"])
    assert 0 < guessed.count(False) < guessed.count(True)
    assert ordinary(tmp_path / "out") == set(order[: guessed.count(False) + 1])
    while card := session.card():
        session.label(card.keys, ["a"])
    # What the model left over is no sample.
    assert ordinary(tmp_path / "out") == set(order) - set(others)


def test_a_card_stays_when_the_model_changes_and_comes_back_on_undo(open_session):
    session = open_session(BLANK, {"a": ""})
    card = session.card()
    session.hear(Advice([Batch([max(session.texts)], Guess(("a",), ("a",)))]))
    assert session.card() == card
    session.skip(card.keys)
    assert session.card().keys == [max(session.texts)]
    session.undo()
    assert session.card() == card


def test_a_suspect_that_was_kept_is_not_asked_about_again(open_session):
    advice = Advice(suspects=[Suspect(key_of(text), ("a",), ("b",)) for text in ("one", "two")])
    session = open_session([("one", "a"), ("two", "a"), ("three", "b")])
    session.label([key_of("one")], ["a"])
    session = open_session()
    session.hear(advice)
    assert [each["text"] for each in views.review(session)["suspects"]] == ["two"]
    session.rename("b", "a")
    assert not views.review(session)["suspects"]
