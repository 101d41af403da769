from conftest import TINY_BERT

from ssvae.labeling import learner as learning
from ssvae.labeling import views
from ssvae.labeling.advice import Status, is_reserved
from ssvae.labeling.learner import Learner
from ssvae.labeling.state import key_of
from ssvae.settings.presets import make_settings


def step(session, learner):
    for news in learner.step(session.job(1000)):
        if not isinstance(news, Status):
            session.hear(news)
    return news


def test_it_groups_what_it_has_read_and_then_advises(
    open_session, make_corpus, tmp_path, monkeypatch
):
    truth = {key_of(row.text): row for row in make_corpus(labeled=240, unlabeled=0)}
    session = open_session([(row.text, "") for row in truth.values()])
    monkeypatch.setattr(learning, "MIN_TO_GROUP", 50)
    learner = Learner(make_settings({"encoder": str(TINY_BERT)}), tmp_path / "model", {}, None)
    monkeypatch.setattr(learning, "READING_SECONDS", 0)
    assert step(session, learner).is_busy and session.groups
    monkeypatch.undo()
    assert step(session, learner) == Status("A model needs two classes", False)
    assert all(len({truth[key].label for key in group.keys}) == 1 for group in session.groups)

    # Two topics share a class, and one label is wrong.
    names = {"cooking": "food", "music": "other", "space": "other"}
    wrong = min(key for key in truth if truth[key].label == "cooking")
    for _ in range(40):
        (key,) = session.card().keys
        session.label([key], [], ["other" if key == wrong else names[truth[key].label]])
    step(session, learner)

    assert [(each["key"], each["guess"]) for each in views.review(session)["suspects"]] == [
        (wrong, ("food",))
    ]
    (point,) = open_session().store.accuracy
    assert point.labels == point.rows == 40 and point.low < 39 / 40 < point.high
    assert session.advice.batches
    for keys, guess in session.advice.batches:
        assert all(session.is_open(key) and not is_reserved(key) for key in keys)
        assert guess.names == (names[truth[keys[0]].label],)
    moved = {text["key"] for text in views.split(session, "other")["texts"] if text["ticked"]} - {
        wrong
    }
    topics = [
        {key for key in session.state.labels if truth[key].label == each}
        for each in ("music", "space")
    ]
    assert moved in topics


def test_several_classes_are_guessed_and_chosen_labels_give_no_accuracy(
    open_session, make_corpus, tmp_path
):
    truth = {key_of(row.text): row for row in make_corpus(120, 0, multi_label=True)}
    session = open_session([(row.text, "") for row in truth.values()], multi_label=True)
    for key in sorted(truth)[60:]:
        session.label([key], [], truth[key].label)
    step(session, Learner(make_settings({"encoder": "none"}), tmp_path / "model", {}, None))
    right = [guess.names == truth[keys[0]].label for keys, guess in session.advice.batches]
    assert sum(right) > 0.8 * len(right) > 0
    assert session.advice.accuracy is None
