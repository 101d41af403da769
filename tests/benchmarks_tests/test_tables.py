import gzip
import json
from itertools import product

import pytest

from benchmarks import markdown, tables
from benchmarks.grid import Column, Grid, Published, Row, jobs_of
from benchmarks.tasks import load_task
from ssvae.settings.presets import make_settings


@pytest.fixture
def data(tmp_path, make_corpus):
    (tmp_path / "toy").mkdir()
    for seed, split in enumerate(("train", "test")):
        lines = (json.dumps(row._asdict()) + "\n" for row in make_corpus(60, 0, seed))
        (tmp_path / f"toy/{split}.jsonl.gz").write_bytes(gzip.compress("".join(lines).encode()))
    return tmp_path


def test_a_task_keeps_its_budget_of_labels_in_proportion(data):
    first, second = (load_task(data, "toy-9", seed).train for seed in (0, 1))
    assert sorted(row.label for row in first if row.label) == sorted(
        ["cooking", "music", "space"] * 3
    )
    assert len(first) == 60
    assert {row for row in first if row.label} != {row for row in second if row.label}


def test_a_grid_runs_resumes_and_lands_in_the_docs(data, monkeypatch):
    grid = Grid(
        (Row("SVM", baseline="tfidf_svm"),),
        (Column("toy", "toy-30", "accuracy", seeds=2), Published("paper", {"SVM": "1.5"})),
    )
    monkeypatch.setitem(tables.GRIDS, "toy", grid)
    page, results = data / "page.md", data / "results"
    page.write_text("Before\n\n<!-- grid: toy -->\n| old |\n\nAfter\n")
    command = [str(data), "toy", f"--results={results}", f"--docs={data}"]
    tables.main(command)
    table = "|  | toy | paper |\n| --- | ---: | ---: |\n| SVM | 100.0 ± 0.0 | 1.5 |"
    assert page.read_text() == f"Before\n\n<!-- grid: toy -->\n{table}\n\nAfter\n"

    min(results.iterdir()).write_text(json.dumps({"scores": {"accuracy": 0.5}}))
    tables.main(command)
    assert "| SVM | 75.0 ± 35.4 | 1.5 |" in page.read_text()
    with pytest.raises(SystemExit, match="no page"):
        markdown.put_into_docs(data, "other", table)


@pytest.mark.parametrize(("overrides", "units"), [({}, 64), (tables.PAPER, 512)])
def test_every_grid_has_valid_settings(overrides, units):
    for name, grid in tables.GRIDS.items():
        expected = 128 if name == "imdb" else units  # Its recipe sets the size.
        for row, column in product(grid.rows, grid.measured):
            for job in jobs_of(row, column, overrides):
                assert job.baseline or make_settings(job.choices).ssvae.units == expected
