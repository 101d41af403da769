"""The embedded server, over HTTP on loopback, with a toy in place of a SavedModel."""

import asyncio
import base64
import gzip
import json
import resource
import shutil
import socket
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from ipaddress import IPv4Address

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from ssvae.base.errors import InputError
from ssvae.serving.embedded import batching, bodies, connections, monitoring, predict_json
from ssvae.serving.embedded.batching import Batcher
from ssvae.serving.embedded.listening import http_server, reserved
from ssvae.serving.embedded.servable import Refusal, Signature, Tensor
from ssvae.serving.embedded.versions import Versions

MODEL = "/v1/models/ssvae"
PREDICT = f"{MODEL}:predict"
TEXT = {"text": Tensor("text:0", "DT_STRING", (-1,))}
NUMBERS = {"seed": Tensor("s:0", "DT_INT64", (-1,)), "heat": Tensor("h:0", "DT_FLOAT", (-1,))}


class Toy:
    """Its label is its own name, and then the text's bytes in hexadecimal."""

    def __init__(self, name="A"):
        self.name, self.batches = name, []
        self.entered, self.may_finish = threading.Event(), threading.Event()
        self.signatures = {
            "serving_default": Signature(TEXT, {"sizes": Tensor("out:0", "DT_FLOAT", (-1, 2))}),
            "add": Signature(NUMBERS, {}),
        }

    @classmethod
    def load(cls, folder):
        if name := (folder / "saved_model.pb").read_text():
            return cls(name)
        raise ValueError("it is cut short\nand here is a stack trace")

    def run(self, signature, inputs):
        if signature == "add":
            return {"sum": inputs["seed"] + inputs["heat"]}
        texts = list(inputs["text"])
        self.batches.append(texts)
        if any(text.startswith(b"slow") for text in texts):
            self.entered.set()
            assert self.may_finish.wait(60)
        if b"bad" in texts:
            raise Refusal("a bad text")
        if b"bug" in texts:
            raise KeyError("a secret")
        return {
            "label": np.array([f"{self.name}{text.hex()}".encode() for text in texts], object),
            "sizes": np.array([[len(text), 0.1] for text in texts], np.float32),
            "empty": np.array([not text for text in texts]),
        }


def add_version(base, number, name):
    (base / str(number)).mkdir(exist_ok=True)
    (base / str(number) / "saved_model.pb").write_text(name)


class Client:
    def __init__(self, port, versions, server):
        self.port, self.versions, self.server = port, versions, server

    def connect(self):
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=60))

    def __call__(self, body=None, path=PREDICT, **headers):
        """As urllib does, it asks the server to close, and sends all before it reads."""
        if isinstance(body, dict | list):
            body = json.dumps(body)
        headers = {key.replace("_", "-"): value for key, value in headers.items()}
        with self.connect() as connection:
            method = "GET" if body is None else "POST"
            connection.request(method, path, body, {"Connection": "close", **headers})
            response = connection.getresponse()
            assert response.headers["Content-Type"] == "application/json"
            return response.status, json.load(response)

    def labels(self, *texts, path=PREDICT):
        return [row["label"] for row in self({"instances": texts}, path)[1]["predictions"]]


@contextmanager
def serving(base):
    add_version(base, 1, "A")
    versions = Versions(base, Toy.load)
    server = http_server(versions)
    with reserved(IPv4Address("127.0.0.1"), 0) as listener, ThreadPoolExecutor(1) as pool:
        listener.listen()
        running = pool.submit(server.run, [listener])
        try:
            yield Client(listener.getsockname()[1], versions, server)
        finally:
            server.should_exit = True
            running.result()


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("versions")) as client:
        yield client


def test_rows_and_columns_with_their_names_or_without(ask):
    texts = ["é\0", "", {"b64": base64.b64encode(b"\xff").decode()}, {"b64": "YQ"}]
    columns = {
        "label": ["Ac3a900", "A", "Aff", "A61"],
        "sizes": [[3, 0.1], [0, 0.1], [1, 0.1], [1, 0.1]],
        "empty": [False, True, False, False],
    }
    rows = [{key: values[row] for key, values in columns.items()} for row in range(4)]
    for instances in (texts, [{"text": text} for text in texts]):
        assert ask({"instances": instances}) == (200, {"predictions": rows})
    for inputs in (texts, {"text": texts}):
        assert ask({"inputs": inputs, "signature_name": ""}) == (200, {"outputs": columns})
    zipped = gzip.compress(json.dumps({"inputs": texts}).encode())
    assert ask(zipped, Content_Encoding="gzip") == (200, {"outputs": columns})


def test_metrics_count_requests_answers_and_the_recent_share_out_of_scope(tmp_path, monkeypatch):
    def run(self, signature, inputs):
        """A text is its label and its `in_scope`."""
        labels, scores = zip(*(text.split(b":") for text in inputs["text"]), strict=True)
        labels = np.array(labels, object)
        return {"label": labels, "classes": labels[:, None], "in_scope": np.float32(scores)}

    monkeypatch.setattr(Toy, "run", run)
    monkeypatch.setattr(monitoring, "RECENT_TEXTS", 4)
    with serving(tmp_path) as ask, ask.connect() as connection:
        ask.labels("a:0.1", "a:0.2")
        ask.labels('"é":0.9', ":0.4", "a:0.5", "a:0.7")
        assert ask({"instances": [1]})[0] == 400
        connection.request("GET", "/monitoring/prometheus/metrics")
        page = connection.getresponse().read().decode()
    found = {
        (each.name, *each.labels.values()): each.value
        for family in text_string_to_metric_families(page)
        for each in family.samples
    }
    assert (
        found.items()
        >= {
            (":tensorflow:serving:request_count", "ssvae", "OK"): 2,
            (":tensorflow:serving:request_count", "ssvae", "INVALID_ARGUMENT"): 1,
            (":tensorflow:serving:request_latency_count", "predict", "REST", "ssvae"): 2,
            ("ssvae_texts_total",): 6,
            ("ssvae_out_of_scope_total",): 3,
            ("ssvae_out_of_scope_share",): 0.25,
            ("ssvae_unanswered_total",): 1,
            ("ssvae_answers_total", "a"): 4,
            ("ssvae_answers_total", '"é"'): 1,
            ("ssvae_model_version",): 1,
        }.items()
    )


def test_an_answer_does_not_wait_for_nagles_algorithm(ask):
    with ask.connect() as connection:
        connection.request("GET", MODEL)
        connection.getresponse().read()
        ours = connection.sock.getsockname()
        (theirs,) = (
            each for each in list(ask.server.server_state.connections) if each.client == ours
        )
        accepted = theirs.transport.get_extra_info("socket")
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def adding(**inputs):
    return {"signature_name": "add", "inputs": {"seed": [1], "heat": [1]} | inputs}


def test_another_signature_with_several_inputs_and_a_lone_output(ask):
    assert ask(adding(seed=[1, -2], heat=[0.5, 3])) == (200, {"outputs": [1.5, 1]})
    rows = {"signature_name": "add", "instances": [{"heat": 0.5, "seed": 1}]}
    assert ask(rows) == (200, {"predictions": [1.5]})


MALFORMED = [
    (b"", "not valid JSON"),
    (b'{"instances": ["a"', "not valid JSON"),
    (b'{"instances": ["\xff"]}', "not valid JSON"),
    (rb'{"instances": ["\ud83d"]}', "not valid JSON"),
    (b"[" * 100_000, "not valid JSON"),
    (["a"], "an object with"),
    ({"text": "a"}, 'either "instances" or "inputs"'),
    ({"instances": ["a"], "inputs": ["a"]}, "either"),
    ({"instances": "a"}, "must be a list"),
    ({"instances": []}, "one value or more"),
    ({"inputs": {"text": "a"}}, "must be a list"),
    ({"instances": ["a", ["b", "c"]]}, 'value 1 of "text"'),
    ({"inputs": [["a"], ["b"]]}, "not a nested list"),
    ({"instances": [None]}, "must be a string"),
    ({"instances": [1]}, "must be a string"),
    ({"instances": [{"b64": "é!"}]}, "valid base 64"),
    ({"instances": [{"words": "a"}]}, "these keys: text"),
    ({"instances": ["a"], "signature_name": "embed"}, "one of: add, serving_default"),
    ({"instances": ["a"], "signature_name": ["add"]}, "one of"),
    ({"instances": [1], "signature_name": "add"}, "these keys: seed, heat"),
    (adding(seed=[1, 2]), "the same number"),
    *((adding(seed=[seed]), "a whole number") for seed in (True, 1.5, "1", 2**63)),
    (adding(heat=[1e39]), "fits in a float32"),
    ({"instances": ["bad"]}, "a bad text"),
]


@pytest.mark.parametrize(("body", "message"), MALFORMED, ids=[each for _, each in MALFORMED])
def test_a_malformed_request_is_told_why(ask, body, message):
    status, answer = ask(body)
    assert status == 400
    assert message in answer["error"]


def test_the_client_reads_why_its_request_is_too_large(ask):
    def padded(size):
        return b'{"instances": ["a"]}'.ljust(size)

    refused = 413, {"error": "the body is past the limit of 16,000,000 bytes"}
    assert ask(padded(16_000_000))[0] == 200
    assert ask(padded(16_000_001)) == refused
    assert ask(iter([padded(8_000_000)] * 4)) == refused  # in chunks, of no declared length
    assert ask(b"", Content_Length=str(10**12)) == refused  # without waiting for it
    assert ask(gzip.compress(padded(16_000_001), 1), Content_Encoding="gzip") == refused
    assert ask({"inputs": [""] * 10_001})[0] == 413
    assert len(ask.labels(*[""] * 10_000)) == 10_000


def test_values_are_counted_before_they_are_parsed_and_texts_hold_none(ask):
    many = predict_json.MAX_VALUES
    for values in ([[]] * many, ["\\", *[0] * many], [""] * (2 * many)):
        assert ask({"instances": ["a"], "unused": values})[0] == 413
    assert ask({"instances": ["\\", '",[{' * many]})[0] == 200


@pytest.mark.parametrize("by_rows", [True, False])
def test_a_long_answer_is_written_in_short_parts(by_rows):
    outputs = {"n": np.arange(1000), "name": np.array([b"x"] * 1000, object)}
    parts = list(predict_json.write_answer(outputs, by_rows))
    rows = {"predictions": [{"n": n, "name": "x"} for n in range(1000)]}
    columns = {"outputs": {"n": list(range(1000)), "name": ["x"] * 1000}}
    assert json.loads(b"".join(parts)) == (rows if by_rows else columns)
    assert max(map(len, parts)) < sum(map(len, parts)) / 10


def test_other_failures_have_a_status_and_a_message(ask, monkeypatch):
    def status(*arguments, **headers):
        status, answer = ask(*arguments, **headers)
        assert answer["error"] and "secret" not in answer["error"]
        return status

    assert status(b"{}", Content_Encoding="gzip") == 400
    assert status(b"{}", Content_Encoding="br") == 415
    assert status({"instances": ["a"]}, "/v1/models/other:predict") == 404
    assert status({"instances": ["a"]}, f"{MODEL}/versions/2:predict") == 404
    assert status(path=f"{MODEL}/versions/2") == status(path=f"{MODEL}/versions/x/metadata") == 404
    assert status(path=PREDICT) == 405
    assert status({"instances": ["bug"]}) == 500
    with monkeypatch.context() as patch:
        patch.setattr(bodies, "BODY_SECONDS", 0.01)
        assert status(b"{", Content_Length="2") == 408
    assert ask.labels("a", path=f"{MODEL}/versions/01:predict") == ["A61"]


def test_status_and_metadata_have_tf_servings_form(ask):
    fine = {"error_code": "OK", "error_message": ""}
    states = {"model_version_status": [{"version": "1", "state": "AVAILABLE", "status": fine}]}
    assert ask(path=MODEL) == ask(path=f"{MODEL}/versions/1") == (200, states)
    _, metadata = ask(path=f"{MODEL}/metadata")
    assert ask(path=f"{MODEL}/versions/1/metadata")[1] == metadata

    from google.protobuf.json_format import ParseDict
    from tensorflow_serving.apis import get_model_metadata_pb2, model_pb2

    spec = ParseDict(metadata["model_spec"], model_pb2.ModelSpec())
    assert (spec.name, spec.version.value) == ("ssvae", 1)
    signatures = get_model_metadata_pb2.SignatureDefMap()
    ParseDict(metadata["metadata"]["signature_def"], signatures)
    sizes = signatures.signature_def["serving_default"].outputs["sizes"]
    assert [dim.size for dim in sizes.tensor_shape.dim] == [-1, 2]


def test_a_request_in_flight_ends_on_its_own_version_even_as_the_server_stops(tmp_path):
    with serving(tmp_path) as ask, ThreadPoolExecutor(1) as pool:
        old = ask.versions.current.model
        texts = ["slow"] + ["later"] * 100  # The last of these run after the swap.
        flying = pool.submit(ask.labels, *texts)
        assert old.entered.wait(60)
        add_version(tmp_path, 2, "B")
        ask.versions.refresh()
        assert ask(path=f"{MODEL}/metadata")[1]["model_spec"]["version"] == "2"
        ask.server.should_exit = True
        while ask.server.servers[0].is_serving():
            old.may_finish.wait(0.01)
        old.may_finish.set()
        assert flying.result() == [f"A{text.encode().hex()}" for text in texts]


def test_the_highest_version_that_loads_is_served(tmp_path):
    with serving(tmp_path) as ask:

        def served():
            ask.versions.refresh()
            return ask.labels("")[0]

        assert served() == "A"
        first = weakref.ref(ask.versions.current.model)
        add_version(tmp_path, 9, "B")
        add_version(tmp_path, 10, "")  # as in the middle of a copy
        assert served() == "B"
        assert first() is None
        failed, good = ask(path=MODEL)[1]["model_version_status"]
        assert (failed["state"], failed["status"]["error_message"]) == ("END", "it is cut short")
        assert (good["version"], good["state"]) == ("9", "AVAILABLE")
        add_version(tmp_path, 10, "C")
        assert served() == "C"
        assert len(ask(path=MODEL)[1]["model_version_status"]) == 1
        add_version(tmp_path, 10, "again")
        assert served() == "again"
        for number, left in ((10, "B"), (9, "A"), (1, "A")):
            shutil.rmtree(tmp_path / str(number))
            assert served() == left
    with pytest.raises(InputError, match="no version"):
        Versions(tmp_path, Toy.load)


def test_the_folder_is_followed_and_each_version_is_tried_once(tmp_path, monkeypatch):
    monkeypatch.setattr("ssvae.serving.embedded.versions.POLL_SECONDS", 0.001)
    tried, found = [], threading.Event()

    def load(folder):
        tried.append(folder.name)
        if folder.name == "2":
            found.set()
        return Toy.load(folder)

    add_version(tmp_path, 1, "A")
    add_version(tmp_path, 3, "")
    versions = Versions(tmp_path, load)
    add_version(tmp_path, 2, "B")
    with versions.followed():
        assert found.wait(60)
    assert versions.current.number == 2
    versions.refresh()
    assert tried == ["3", "1", "2"]


def at_once(*requests, abandoned=False):
    """The labels or the error of each `(model, texts)`."""

    async def is_abandoned():
        return abandoned

    async def one(batcher, model, texts):
        inputs = {"text": np.array([text.encode() for text in texts], object)}
        outputs = await batcher.answer(model, "serving_default", inputs, is_abandoned)
        return [
            (label[:1] + bytes.fromhex(label[1:].decode())).decode() for label in outputs["label"]
        ]

    async def every():
        batcher = Batcher()
        calls = (one(batcher, *request) for request in requests)
        return await asyncio.gather(*calls, return_exceptions=True)

    return asyncio.run(every())


def test_waiting_requests_share_a_batch_with_those_of_their_own_version():
    old, new = Toy("A"), Toy("B")
    answers = at_once((old, ["xyz", "a"]), (new, ["b"]), (old, ["c"]))
    assert answers == [["Axyz", "Aa"], ["Bb"], ["Ac"]]
    assert (old.batches, new.batches) == ([[b"a", b"xyz", b"c"]], [[b"b"]])


def test_a_bad_request_does_not_fail_its_batch():
    toy = Toy()
    before, bad, after = at_once((toy, ["a"]), (toy, ["bad"]), (toy, ["c"]))
    assert (before, type(bad), after) == (["Aa"], Refusal, ["Ac"])
    assert len(toy.batches[0]) == 3


def test_a_large_request_is_split_and_lets_a_small_one_pass():
    toy, texts = Toy(), [str(number**5 % 9973) for number in range(200)]
    assert at_once((toy, texts), (toy, ["x"])) == [[f"A{text}" for text in texts], ["Ax"]]
    assert [len(batch) for batch in toy.batches] == [64, 1, 64, 64, 8]
    toy.batches.clear()
    at_once((toy, texts), abandoned=True)
    assert len(toy.batches) == 1


def test_a_turn_and_a_batch_hold_few_long_texts(monkeypatch):
    toy, long = Toy(), [letter * 200 for letter in "abcd"] + ["e" * 900]
    at_once((toy, long))
    assert [len(batch) for batch in toy.batches] == [2, 2, 1]
    monkeypatch.setattr(batching, "BATCH_BYTES", 10)
    toy.batches.clear()
    at_once((toy, ["b" * 6, "c" * 4]), (toy, ["d"]))
    assert toy.batches == [[b"c" * 4, b"b" * 6], [b"d"]]


@pytest.fixture
def own(tmp_path):
    """A server for one test, a pool for requests that it holds up, and a stack for sockets."""
    with serving(tmp_path) as ask, ThreadPoolExecutor(4) as pool, ExitStack() as stack:
        stack.callback(ask.versions.current.model.may_finish.set)
        yield ask, pool, stack


def held_up(ask, pool, texts):
    toy = ask.versions.current.model
    toy.entered.clear()
    flying = pool.submit(ask.labels, *texts)
    assert toy.entered.wait(60)
    return flying


def opened(ask, stack, sent=b""):
    connection = stack.enter_context(socket.create_connection(("127.0.0.1", ask.port), 60))
    connection.sendall(sent)
    return connection


def head(length):
    return f"POST {PREDICT} HTTP/1.1\r\nHost: x\r\nContent-Length: {length}\r\n\r\n".encode()


def is_dropped(connection):
    try:
        return connection.recv(1) == b""
    except ConnectionResetError:
        return True


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_no_request_waits_for_a_far_longer_one(own):
    ask, pool, _ = own
    huge = held_up(ask, pool, ["slow" + "a" * 1_000_000])
    assert len(ask.labels("a" * 20_000)) == 1
    many = held_up(ask, pool, ["slow" + "a" * 100] * 1000)
    assert ask.labels("a") == ["A61"]
    assert not (huge.done() or many.done())
    ask.versions.current.model.may_finish.set()
    assert (len(huge.result()), len(many.result())) == (1, 1000)


@pytest.mark.parametrize(
    "sent", [b"", head(9)[:20], head(9) + b"{"], ids=["silent", "slow head", "slow body"]
)
def test_a_full_server_drops_the_longest_silent_and_none_that_it_is_answering(
    own, monkeypatch, sent
):
    ask, pool, stack = own
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 10)
    flying = held_up(ask, pool, ["slow" + "a" * 20_000])
    crowd = [opened(ask, stack, sent) for _ in range(30)]
    assert ask.labels("a") == ["A61"]
    assert all(map(is_dropped, crowd[:22]))
    crowd[-1].sendall((head(9) + b'{"a": 10}').removeprefix(sent))
    assert crowd[-1].recv(12) == b"HTTP/1.1 400"
    ask.versions.current.model.may_finish.set()
    assert len(flying.result()) == 1


def test_503_lasts_only_while_every_connection_is_being_answered(own, monkeypatch):
    ask, pool, stack = own
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 1)
    flying = held_up(ask, pool, ["slow"])
    assert opened(ask, stack, head(0)).recv(12) == b"HTTP/1.1 503"
    ask.versions.current.model.may_finish.set()
    assert len(flying.result()) == 1
    assert ask.labels("a") == ["A61"]


def test_a_client_that_sends_or_reads_nothing_is_dropped_in_the_end(own, monkeypatch):
    ask, pool, stack = own
    flying, held = held_up(ask, pool, ["slow"]), ask.server.server_state.connections
    body = json.dumps({"instances": ["a" * 10_000_000]}).encode()
    opened(ask, stack, head(len(body)) + body)
    wait_until(lambda: any(each.transport.get_write_buffer_size() > 1e6 for each in list(held)))
    for each in list(held):
        each.loop.call_soon_threadsafe(each._expire)
    wait_until(lambda: len(held) == 1)
    monkeypatch.setattr(connections, "CLIENT_SECONDS", 0.01)
    assert is_dropped(opened(ask, stack))
    ask.versions.current.model.may_finish.set()
    assert len(flying.result()) == 1


@pytest.mark.parametrize(("hard", "capacity"), [(resource.RLIM_INFINITY, 1000), (1024, 256)])
def test_connections_run_out_before_files_do(monkeypatch, hard, capacity):
    limits = [(256, hard)]
    monkeypatch.setattr(resource, "getrlimit", lambda _: limits[-1])
    monkeypatch.setattr(resource, "setrlimit", lambda _, new: limits.append(new))
    connections.allow_enough_files()
    assert connections._capacity() == capacity


def test_large_bodies_share_a_bounded_room_that_short_ones_do_not_need(own, monkeypatch):
    ask, pool, _ = own
    monkeypatch.setattr(bodies, "MAX_BYTES_HELD", 1_000_000)
    flying, large = held_up(ask, pool, ["slow" + "a" * 1_000_000]), {"instances": ["a" * 200_000]}
    assert ask(large)[0] == 503
    assert ask(gzip.compress(json.dumps(large).encode()), Content_Encoding="gzip")[0] == 503
    assert ask.labels("a") == ["A61"]
    ask.versions.current.model.may_finish.set()
    flying.result()
    assert ask(large)[0] == 200
