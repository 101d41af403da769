import json

from benchmarks import honesty
from benchmarks.grid import Column, Grid, Row, jobs_of


def scores(accuracy, warned=0):
    claims = {"claimed_value": 0.8, "claimed_low": 0.7, "claimed_high": 0.9, "warned": warned}
    return {"accuracy": accuracy, "ece": 0.04, **claims}


def test_stored_runs_are_counted_once_and_by_kind(tmp_path, monkeypatch, capsys):
    def store(name, found):
        (tmp_path / f"{name}.json").write_text(json.dumps({"scores": found}))

    ours = Row("ours")
    tasks = {
        "a-9+skew+random": [scores(0.75), scores(0.95), scores(0.85, warned=1)],
        "a-9+even": [scores(0.5, warned=1)],
        "a-0": [{"accuracy": 0.6, "ece": 0.1, "warned": 1}],
        "b-9": [],
    }
    columns = [Column(task, task, seeds=len(runs) or 1) for task, runs in tasks.items()]
    for column, runs in zip(columns, tasks.values(), strict=True):
        for job, found in zip(jobs_of(ours, column, {}), runs, strict=False):
            store(job.name, found)
    rows = ours, Row("again", measure="ece"), Row("peer", baseline="tfidf_svm")
    monkeypatch.setattr(honesty, "AUTO_GRIDS", {"everyday": Grid(rows, tuple(columns))})
    monkeypatch.setattr(honesty, "CASES", {"suggest": ("c",)})
    rounds = {f"{n}.{name}": value for n in (0, 1) for name, value in scores(0.8).items()}
    store("honesty.suggest.c.0", rounds)

    honesty.main(["data", "--grids", "everyday", "--seeds", "0", "--results", str(tmp_path)])
    out, err = capsys.readouterr()
    assert out.splitlines()[2:] == [
        "| `a-9+skew+random` | 3 | 80.0 | 85.0 | 2 | 1 | 4.0 |",
        "| `a-9+even` | 1 | 80.0 | 50.0 | 0 | 1 | 4.0 |",
        "| `a-0` | 1 | unknown | 60.0 | 0 | 1 | 10.0 |",
        "| `c`, suggest 0 | 1 | 80.0 | 80.0 | 1 | 0 | 4.0 |",
        "| `c`, suggest 1 | 1 | 80.0 | 80.0 | 1 | 0 | 4.0 |",
        "| **all runs** | 7 |  |  | 4 (57%) | 3 |  |",
        "| **those that did not warn** | 4 |  |  | 3 (75%) | 0 |  |",
        "| **clean runs** | 4 |  |  | 3 (75%) | 1 |  |",
    ]
    assert err.count("has not been run") == 1 and err.startswith("b-9.0.")
