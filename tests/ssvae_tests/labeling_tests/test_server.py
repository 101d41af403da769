import argparse
import shlex
import signal
import socket
import time
from urllib.parse import urlsplit

import psutil

from ssvae.cli import main, options
from ssvae.data.reading import open_data
from ssvae.labeling.state import key_of
from ssvae.storage.manifest import read_manifest, read_record

from .conftest import call, trained_on, write_table

ROWS = [("a secret text", ""), ("another one", "")]
LABEL = {"keys": [key_of("a secret text")], "names": [], "new": ["a"]}


def until(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def test_only_the_owner_gets_in(open_session, serve):
    session = open_session(ROWS)
    address, guard = serve(session)
    site, port = address.removesuffix(f"{guard.token}/"), urlsplit(address).port
    strangers = [
        (site, {}),
        (f"{site}{guard.token[:-1]}/", {}),
        (f"{site}{guard.token}x/", {}),
        (f"{site}%C3%A9/", {}),
        (address, {"Host": f"example.test:{port}"}),
        (address, {"Host": "localhost.example.test", "Origin": "http://localhost.example.test"}),
        (address, {"Origin": "http://example.test"}),
        (address, {"Origin": f"http://127.0.0.1:{port + 1}"}),
        (address, {"Origin": "null"}),
    ]
    for base, headers in strangers:
        for path, body in (
            ("", None),
            ("main.js", None),
            ("api/search", None),
            ("api/label", LABEL),
        ):
            status, answer = call(base, path, body, **headers)
            assert status == 403 and b"secret" not in answer and guard.token.encode() not in answer
    assert not session.state.labels
    assert call(address, "../store.py")[0] == 404
    assert call(address, "api/undo")[0] == 404  # Nothing changes on a GET.
    tunnel = {"Host": "localhost:9", "Origin": "http://localhost:9"}
    assert call(address, "api/label", LABEL, **tunnel)[1]["labeled"] == 1
    ticket = guard.ticket
    assert [call(site, ticket)[0] for _ in range(2)] == [307, 403]


def test_a_bad_request_is_answered_and_changes_nothing(open_session, serve):
    session = open_session(ROWS)
    address, _ = serve(session)
    bodies = [b"{", b"\xff", [], {}, LABEL | {"keys": ["none"]}, LABEL | {"new": 3}]
    bodies += [LABEL | {"new": ["a", "b"]}, LABEL | {"new": []}, LABEL | {"more": 1}]
    for path, body in [
        *(("api/label", body) for body in bodies),
        ("api/undo", {}),
        ("api/search?x=1", None),
    ]:
        status, answer = call(address, path, body)
        assert status == 400 and answer["error"]
    assert not session.steps


def test_the_users_files_are_never_written_to(tmp_path, capsys):
    def refusal(data, out, *flags):
        assert main(["label", str(data), "--out", str(out), "--no-browser", *flags]) == 2
        return capsys.readouterr().err

    own, data = (write_table(tmp_path / name, ROWS) for name in ("labels.csv", "data.csv"))
    before = own.read_bytes()
    assert "is the input" in refusal(own, tmp_path)
    assert "is the input" in refusal(tmp_path, tmp_path / "out")
    assert "not made by ssvae label" in refusal(data, tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert "another --port" in refusal(data, tmp_path / "out", "--port", port)
    assert own.read_bytes() == before and set(tmp_path.iterdir()) == {own, data}


def test_the_offered_train_command_reads_what_the_page_read(run_label, tmp_path):
    rows = [(f"title {at}", f"é and text number {at}", "old" if at < 2 else "") for at in range(9)]
    data = write_table(tmp_path / "data.csv", rows, ("title", "text", "label"))
    data.write_bytes(data.read_text("utf-8").encode("mac_roman"))
    classes = write_table(tmp_path / "c.csv", [("old", "one"), ("b", "")], ("class", "description"))
    reading = "--text-column=title", "--text-column=text", "--encoding=mac_roman"
    _, address = run_label(*reading, "--relabel=old=a", f"--classes={classes}")
    state = call(address, "api/rename", {"old": "b", "new": "c"})[1]
    options.add_training_options(parser := argparse.ArgumentParser())
    args = parser.parse_args(shlex.split(state["commands"][-1])[2:])
    found = open_data(args.data, options.read_options(args), args.unlabeled).training_examples()
    expected = [(f"{title}\n{text}", "a" if label else None) for title, text, label in rows]
    assert [(each.text, each.label) for each in found] == expected
    settings = options.settings_from(args)
    assert (settings.auto.classes, settings.encoder) == ({"a": "one", "c": ""}, "none")


def test_a_session_outlives_a_kill_and_ends_with_a_model(run_label, make_corpus, tmp_path, capsys):
    truth = {example.text: example.label for example in make_corpus(labeled=150, unlabeled=0)}
    rows, out, given = [(text, "") for text in truth], tmp_path / "out", {}

    def label_next(address):
        text = call(address)[1]["card"]["texts"][0]
        given[text["text"]] = name = truth[text["text"]]
        assert (
            call(address, "api/label", {"keys": [text["key"]], "names": [], "new": [name]})[0]
            == 200
        )

    data = write_table(tmp_path / "data.csv", rows[:100])
    process, address = run_label()
    for _ in range(12):
        label_next(address)
    assert main(["label", str(data), "--out", str(out)]) == 2
    assert "another run is using" in capsys.readouterr().err
    children = psutil.Process(process.pid).children()
    process.kill()
    assert trained_on(out) == given
    until(lambda: not any(map(is_alive, children)))

    before = write_table(data, rows).read_bytes()
    process, address = run_label()
    state = call(address)[1]
    assert (state["labeled"], state["texts"]) == (12, 150)
    for _ in range(12):
        label_next(address)
    process.send_signal(signal.SIGINT)
    assert "The model is" in process.stdout.read() and process.wait() == 0
    assert trained_on(out) == given and data.read_bytes() == before
    record = read_record(out / "model", read_manifest(out / "model"))
    assert (record.labeled, record.unlabeled) == (24, 126)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
