"""The server's Prometheus metrics. They hold counts and the classes' names, and no text."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import prometheus_client as prometheus

from ssvae.models.scope import CUT_OFF
from ssvae.serving.embedded.servable import Columns, Refusal
from ssvae.serving.embedded.versions import Versions
from ssvae.serving.server import MODEL_NAME

RECENT_TEXTS = 1000
_STATUSES = {404: "NOT_FOUND", 408: "DEADLINE_EXCEEDED", 503: "UNAVAILABLE"}


class Metrics:
    """Those of requests have TF Serving's names and labels, so one dashboard fits both servers."""

    def __init__(self, versions: Versions) -> None:
        self._registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> prometheus.Counter:
            return prometheus.Counter(f"ssvae_{name}", meaning, labels, registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> prometheus.Gauge:
            return prometheus.Gauge(name, meaning, labels, registry=registry)

        # A counter's name would gain "_total".
        self._requests = gauge(
            ":tensorflow:serving:request_count", "Predict requests.", "model_name", "status"
        )
        self._latency = prometheus.Histogram(
            ":tensorflow:serving:request_latency",
            "The microseconds that each answered request took.",
            ["model_name", "API", "entrypoint"],
            buckets=[1000 * 2**power for power in range(16)],
            registry=registry,
        ).labels(MODEL_NAME, "predict", "REST")
        self._texts = counter("texts", "Texts that were classified.")
        self._out_of_scope = counter("out_of_scope", f"Texts whose in_scope is under {CUT_OFF}.")
        self._unanswered = counter("unanswered", "Texts that a decision rule left unanswered.")
        self._answers = counter("answers", "Texts that were given a class.", "label")
        self._recent: deque[bool] = deque(maxlen=RECENT_TEXTS)
        gauge(
            "ssvae_out_of_scope_share", f"Of the last {RECENT_TEXTS:,} texts. About 0.05 is usual."
        ).set_function(lambda: sum(self._recent) / len(self._recent) if self._recent else np.nan)
        gauge("ssvae_model_version", "The version in service.").set_function(
            lambda: versions.current.number
        )

    @contextmanager
    def request(self) -> Iterator[None]:
        started, status = time.perf_counter(), "INTERNAL"
        try:
            yield
            status = "OK"
            self._latency.observe(1e6 * (time.perf_counter() - started))
        except Refusal as refusal:
            status = _STATUSES.get(refusal.status, "INVALID_ARGUMENT")
            raise
        finally:
            self._requests.labels(MODEL_NAME, status).inc()

    def count(self, outputs: Columns) -> None:
        """Of any signature, and of an export of any age."""
        if "classes" not in outputs:
            return
        labels, selected = outputs["label"], outputs.get("selected")
        is_answered = labels != b""
        self._texts.inc(len(labels))
        self._unanswered.inc(int((~is_answered).sum()))
        given = labels[is_answered] if selected is None else outputs["classes"][selected]
        for label, count in Counter(given.tolist()).items():
            self._answers.labels(label.decode()).inc(count)
        if "in_scope" in outputs:
            is_outside = (outputs["in_scope"] < CUT_OFF).tolist()
            self._out_of_scope.inc(sum(is_outside))
            self._recent.extend(is_outside)

    def page(self) -> bytes:
        return prometheus.generate_latest(self._registry)
