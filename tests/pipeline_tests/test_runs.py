"""Whole runs of the pipeline. Each takes many seconds, so the tests share them."""

import json
import re
import shutil
import sys
from itertools import permutations
from pathlib import Path
from types import SimpleNamespace

import pytest
import tensorflow as tf
import tomli_w
from google.protobuf import json_format
from kfp.pipeline_spec import pipeline_spec_pb2 as kfp
from pyarrow import parquet, table
from release_tests.releases import FORMAT_1, FORMAT_2
from sklearn.metrics import f1_score

from ssvae.data.examples import Example, text_hash
from ssvae.data.reading import ReadOptions, open_data
from ssvae.evaluation.scoring import evaluate
from ssvae.features.tokenizer import hashed
from ssvae.models.rules import FULL, Rule
from ssvae.storage.decisions import read_scored
from ssvae.storage.folder import load_model, save_rules
from ssvae.storage.manifest import read_manifest, read_record
from ssvae_tfx.components.fingerprints import hash_folder
from ssvae_tfx.components.splits import Sources, Splits

from . import worker

FILLER = ["the", "a", "of", "and", "with"]
# The synthetic corpus has 24 words, so this limit falls among the tied words of ODD_ROWS.
VOCABULARY_SIZE = 31
ODD_ROWS = [
    Example("", "music"),
    Example("", None),
    Example("Ｚebra zebra apple APPLE mango mango Ωμέγα ωμέγα", None),
    Example("<p>東京東京 ёж ёж\tمرحبا مرحبا 🙂🙂 Stra&szlig;e strasse<br>once</p>", None),
]
SETTINGS = f"""
auto.vocabulary_size = {VOCABULARY_SIZE}
"""
READING = ["ExampleGen", "StatisticsGen", "SchemaGen", "ExampleValidator", "Transform"]
JUDGING = ["HeldOutRows", "Evaluator", "Pusher"]
RETRAINING = ["Trainer", "DriftValidator", *JUDGING]


def rename(examples: list[Example], names: dict[str, str]) -> list[Example]:
    return [Example(text, names.get(label, label)) for text, label, _ in examples]


def in_service(out: Path) -> SimpleNamespace:
    versions = sorted((out / "serving").iterdir())
    manifest = read_manifest(out / "model")
    return SimpleNamespace(
        model=hash_folder(out / "model"),
        penalty=manifest.settings.auto.penalty,
        record=read_record(out / "model", manifest),
        versions={path.name: hash_folder(path) for path in versions},
        history=sorted(path.name for path in out.glob("history/*")),
    )


def artifacts_of(out: Path, stage: str) -> int:
    return len(list(out.glob(f"artifacts/{stage}/*/[0-9]*")))


@pytest.fixture(scope="module")
def config(workplace) -> str:
    (workplace / "tiny.toml").write_text(SETTINGS)
    return "--config=tiny.toml"


@pytest.fixture(scope="module")
def story(in_tfx_process, workplace, config, make_corpus, write_examples, tmp_path_factory):
    """Five runs and a rollback in one folder, and what was in service after each."""
    accented = {"cooking": "café ☕"}
    rows = rename(make_corpus() + ODD_ROWS, accented)
    unseen = [*rename(make_corpus(30, 0, seed=1), accented), Example("the orbit", "new")]
    leaks = [unseen[0], Example(unseen[1].text.upper(), None)]
    leaks.append(Example(f"RE: {unseen[2].text}", unseen[2].label))
    data = write_examples(workplace / "texts [1].jsonl", rows + leaks)
    write_examples(workplace / "unseen.jsonl", unseen)
    story = SimpleNamespace(rows=rows, unseen=unseen, out=workplace / "out")
    arguments = [data.name, "--eval=unseen.jsonl", config]

    def run(*extra: str, function=worker.run_command) -> tuple[worker.Run, SimpleNamespace]:
        result = in_tfx_process(function, *arguments, f"--out={story.out.name}", *extra)
        return result, in_service(story.out)

    story.first = run()
    (workplace / "classes.csv").write_text("name,description\nmusic,songs\nsport,a match\n")
    more = ["--classes=classes.csv", f"--encoder={FORMAT_1 / 'bert'}", "--seed=3", "--out=unused"]
    transform = story.out / "artifacts/Transform"
    story.given = in_tfx_process(worker.given_by_the_trainer, transform, *arguments, *more)
    story.options = [config, *more]
    encoding = {"encoder": str(FORMAT_1 / "bert"), "seed": 3, "auto": {"encoded_rows": 20}}
    scratch = tmp_path_factory.mktemp("encoding")
    story.encoded = in_tfx_process(worker.encoded_on_beam, transform, scratch, encoding)
    story.first_model = load_model(story.out / "model")

    story.out = story.out.rename(workplace / "moved [*] 100%")
    # No text reaches this threshold, so an answer shows that it was derived again.
    model, changed = story.out / "model", "--set=auto.penalty=0.5"
    rule = Rule(label="music", threshold=2, aim="precision", target=0.7)
    save_rules(model, read_manifest(model), {FULL: [rule]})
    story.ruled = in_service(story.out)
    story.unmet_rule = run(changed, function=worker.run_with_useless_scores)
    story.new_settings = run(changed)
    story.kept_rules = load_model(model).rules
    story.source = (story.out / "serving/2/assets.extra/ssvae_source.json").read_text()
    story.again = in_tfx_process(worker.pushed, story.out, story.out)

    save_rules(story.out / "history/1", read_manifest(story.out / "history/1"), {})
    rollback = in_tfx_process(worker.run_command, story.out.name, command="rollback")
    story.rolled_back = rollback, in_service(story.out)
    story.none_left = in_tfx_process(worker.run_command, story.out.name, command="rollback")
    story.withdrawn = in_tfx_process(worker.pushed, story.out, story.out)
    story.restored = shutil.copytree(story.out / "serving/3", tmp_path_factory.mktemp("a") / "3")
    save_rules(model, read_manifest(model), {})

    # Many new labels that agree with each other, and contradict two classes of the earlier ones.
    swapped = {"music": "space", "space": "music", "cooking": "food"}
    added = rename(make_corpus(300, 0, seed=2), swapped)
    arguments[:2] = data.name, write_examples(workplace / "more.jsonl", added).name
    arguments += ["--relabel=café ☕=food", "--keep=1", "--raw-text"]  # Cleaning is slow to trace.
    story.before_new_data = in_service(story.out)
    story.wrong_labels = run()
    story.spans_kept = artifacts_of(story.out, "ExampleGen")
    story.replaced = run("--replace")
    return story


def test_a_first_run_pushes_a_model_and_a_version(story):
    run, service = story.first
    assert (run.status, run.executed) == (0, [*READING, "Trainer", *JUDGING])
    assert (list(service.versions), service.history) == (["1"], [])
    assert "self-training 100%" in run.stderr
    assert run.stdout.endswith("Model:   out/model\nServing: out/serving/1\n")
    assert story.first_model.classes == ["café ☕", "music", "space"]
    assert service.record.layout["text_column"] == "text"


def test_the_evaluator_counts_a_label_unknown_to_training_as_an_error(story):
    run, _ = story.first
    correct = 30 * (1 - evaluate(story.first_model, story.unseen[:30])["error"])
    assert (
        f"accuracy {correct / 31:.1%} on the 31 rows of --eval, against {10 / 31:.1%}" in run.stdout
    )
    assert "count as errors: 'new'" in run.stderr


def test_both_routes_give_the_training_routine_the_same(
    story, in_tfx_process, tmp_path, write_examples
):
    data = str(write_examples(tmp_path / "rows.jsonl", story.rows))
    arguments = [data, *story.options, f"--out={tmp_path}/unused"]
    assert story.given == in_tfx_process(worker.given_by_the_command, *arguments)
    words, spellings = story.given["words"], story.given["spellings"]
    assert words == spellings[:24] + hashed(spellings[24:])
    tied = ["🙂", "東", "京", "مرحبا", "ёж", "ωμέγα", "zebra", "apple", "mango", "strasse"]
    assert words[24:] == sorted(hashed(tied), reverse=True)[:7]
    assert ODD_ROWS[2].text.encode() in story.given["texts"][0]
    settings = story.given["settings"]
    assert settings["encoder"] == str(FORMAT_1 / "bert")
    assert settings["auto"]["classes"] == {"music": "songs", "sport": "a match"}


def test_beam_encodes_just_the_texts_that_training_asks_for(story):
    encoded = story.encoded
    assert (encoded.missing, encoded.unused) == ([], set())
    assert encoded.rows == len(story.rows) - 1  # One is the unlabelled copy of a labelled text.
    assert encoded.error < 1e-5


def test_the_encoder_is_a_stage_only_where_beam_has_workers(
    in_tfx_process, tmp_path, make_corpus, write_examples
):
    data = [write_examples(tmp_path / "texts.jsonl", make_corpus())]

    def feeding(encoder, *beam_args):
        options = {"settings": {"encoder": str(encoder)}, "beam_args": beam_args}
        return in_tfx_process(worker.feeding_the_trainer, data, tmp_path / "out", **options)

    assert feeding(FORMAT_1 / "bert", "--direct_num_workers=2") == "Encoder"
    assert feeding(FORMAT_1 / "bert", "--direct_num_workers=1") == "Transform"
    assert feeding("none", "--direct_num_workers=2") == "Transform"


def test_new_settings_retrain_on_the_cached_data_though_the_folder_has_moved(story):
    run, _ = story.unmet_rule
    assert run.executed == RETRAINING and "span 1" in run.stdout
    # On the data, the encoder and each stage: the libraries' noise is in the log.
    run, _ = story.new_settings
    assert "Going on without an encoder" in run.stderr
    assert "Warning: The model has no encoder" in run.stdout
    assert len(run.stderr.splitlines()) == 5 + 2 + 2 * 10, run.stderr
    assert (story.out / "pipeline.log").stat().st_size > 0


def test_a_new_model_must_meet_the_rules(story):
    run, service = story.unmet_rule
    assert (run.status, service) == (3, story.ruled)
    assert "not shown to meet the rule for 70% precision of 'music'" in run.stderr
    assert "better on 0, worse on 0" in run.stdout  # The rule does not handicap the served model.


def test_a_rule_goes_into_service_with_the_new_model(story):
    run, service = story.new_settings
    assert (run.status, run.executed, story.again) == (0, ["Pusher"], "2")
    assert (service.penalty, list(service.versions), service.history) == (0.5, ["1", "2"], ["1"])
    (rule,) = story.kept_rules
    assert "Kept a rule: 'music'" in run.stdout and rule.status == "promised" and rule.threshold < 1
    assert str(rule.threshold) in story.source
    assert service.record.invocation["data"] == ["../../texts [1].jsonl"]


def test_a_rollback_serves_the_earlier_model_under_the_present_rules_and_lasts(story):
    run, service = story.rolled_back
    assert story.none_left.status == 2 and "every model in the history" in story.none_left.stderr
    assert (run.status, list(service.versions), service.history) == (0, ["1", "2", "3"], ["2"])
    assert service.record == story.first[1].record and "Kept a rule: 'music'" in run.stdout
    texts = [text for text, *_ in story.unseen]
    served = tf.saved_model.load(str(story.restored))
    outputs = served.signatures["serving_default"](text=tf.constant(texts))
    expected = story.first_model.predict(texts).probabilities
    assert outputs["probabilities"].numpy() == pytest.approx(expected, abs=1e-5)
    assert "version 2, which was rolled back" in story.withdrawn


def test_the_gate_uses_every_label_across_a_relabelling_and_refuses_a_worse_model(story):
    run, service = story.wrong_labels
    assert (run.status, run.executed) == (3, READING + RETRAINING)
    assert "span 2" in run.stdout and "New classes" not in run.stdout
    assert "Trained on 363 labelled" in run.stdout and "judged 363 rows out of fold" in run.stdout
    # It wins most of the 200 new rows whose classes were swapped, and none for a class's name.
    wins, losses = map(int, re.search(r"better on (\d+), worse on (\d+)", run.stdout).groups())
    assert 160 <= wins <= 201 and 38 <= losses <= 43
    assert "worse than the one in service, on the earlier labels (" in run.stderr
    assert "'food'" not in run.stderr.splitlines()[-1]
    assert service == story.before_new_data


def test_only_the_texts_that_are_new_since_the_last_push_are_monitored(story):
    assert "ssvae monitor" not in story.new_settings[0].stdout
    # The added rows, and the three that --eval had kept from the earlier runs.
    assert "  Of 303 texts, " in story.wrong_labels[0].stdout


def test_the_accuracy_does_not_claim_to_cover_new_texts_of_no_class(story, in_tfx_process):
    model = story.out / "history/3"
    known = [text for text, *_ in story.unseen[:30]] * 2
    strange = [f"zebra {'mango apple ' * count}" for count in range(1, 41)]
    lines = in_tfx_process(worker.described, model, known + strange).splitlines()
    estimate = next(at for at, line in enumerate(lines) if line.startswith("Estimated"))
    found = re.search(r"About (\d+)% of them fit no class .* about (\d+)%", lines[estimate + 1])
    share, accuracy = map(int, found.groups())
    assert 30 <= share <= 55 and accuracy == pytest.approx(0.9 * (100 - share), abs=1)
    assert "not of the new texts" not in in_tfx_process(worker.described, model, known)


def test_a_push_prunes_old_models_and_the_artifacts_of_old_runs(story):
    run, service = story.replaced
    assert (run.status, run.executed, service.record.labeled) == (0, JUDGING, 363)
    assert (list(service.versions), service.history) == (["3", "4"], ["3"])
    assert load_model(story.out / "history/3").record == story.first[1].record
    # A refused run left those of the run that had pushed.
    assert (story.spans_kept, artifacts_of(story.out, "ExampleGen")) == (2, 1)
    assert artifacts_of(story.out, "Trainer") == 2  # The model, and TFX's folder for its logs.


def test_the_evaluator_checks_the_saved_model_itself(story, in_tfx_process, tmp_path):
    out = shutil.copytree(story.out / "artifacts", tmp_path / "out/artifacts").parent
    failed = in_tfx_process(worker.failed_with_a_faulty_export, out, tmp_path)
    assert failed == {"saved_p_value", "lead_over_majority"}


def test_a_small_loss_on_many_rows_is_tolerated(in_tfx_process):
    assert in_tfx_process(worker.p_values, 0, 10, 9) == pytest.approx([0.5**10] * 2)
    assert in_tfx_process(worker.p_values, 0, 50, 950) == pytest.approx([0.5**40, 1])


@pytest.mark.parametrize("folder", [FORMAT_1 / "auto", FORMAT_2 / "auto_encoder"])
def test_a_served_model_of_any_release_answers_no_row_from_memory(folder, in_tfx_process):
    rows = open_data([folder.with_name("texts.csv")], ReadOptions()).examples()
    first, second, *others = (row for row in rows if row.label)
    copy, new = Example(f"RE: {second.text}", None), Example("rocket comet orbit galaxy", None)
    rows = [first._replace(group="g"), Example("of its group", None, "g"), copy, new, *others]
    originals = {text_hash(copy.text): text_hash(second.text)}
    answers = in_tfx_process(worker.unbiased_answers, folder, rows, originals)
    assert answers.pop(text_hash(new.text)) == ["space"]
    scored = read_scored(folder, read_manifest(folder))[0].get(FULL)
    assert set(answers) == set(scored.hashes.tolist() if scored else ())


def test_a_model_with_no_evidence_or_without_a_class_does_not_replace_one(story, in_tfx_process):
    assert "no label could be held out" in in_tfx_process(worker.refusal_of, story.out, False)
    assert in_tfx_process(worker.refusal_of, story.out, True) == ""
    refusal = in_tfx_process(worker.refusal_of, story.out, True, classes=["music", "space"])
    assert "no labels of 'food'" in refusal


def test_the_beam_job_writes_the_rows_and_columns_of_ssvae_predict(story, in_tfx_process, tmp_path):
    texts = [text for text, *_ in story.unseen]
    parquet.write_table(table({"id": range(31), "text": texts}), tmp_path / "a.parquet")
    (tmp_path / "b.csv").write_text('text,confidence\n"orbit,\n=rocket",mine\n,\n,no text\n')
    (tmp_path / "c.jsonl").write_text('{"text": "oven", "extra": {"price": 1.10}}\n')
    files = sorted(map(str, tmp_path.iterdir()))
    arguments = [str(story.out / "model"), *files, "--small", "--top-k=2", "--min-confidence=0.8"]
    run, loads = in_tfx_process(worker.predict_both_ways, *arguments, out=tmp_path)
    assert run.stdout == f"Wrote 35 rows to {tmp_path}/parts, in 7 parts.\n", run.stderr
    assert "'confidence' is kept as 'input_confidence'" in run.stderr
    assert loads == ["small"]
    marker, *parts = sorted((tmp_path / "parts").iterdir())
    assert marker.name == "_SUCCESS"
    whole = parquet.read_table(tmp_path / "whole.parquet")
    assert all(parquet.read_schema(part) == whole.schema for part in parts)
    rows = [row for part in parts for row in parquet.read_table(part).to_pylist()]
    for row, expected in zip(rows, whole.to_pylist(), strict=True):
        # The last digit depends on the batch, and these parts are shorter than real ones.
        assert dict(row.pop("probabilities")) == pytest.approx(
            dict(expected.pop("probabilities")), abs=1e-5
        )
        assert row == pytest.approx(expected, abs=1e-5)
    assert {row["prediction"] for row in rows} == {"food", "music", "space", None}


@pytest.mark.parametrize("changed", ["texts.txt", "model/manifest.json"])
def test_a_job_whose_input_changes_leaves_no_parts(changed, story, in_tfx_process, tmp_path):
    model = shutil.copytree(story.out / "model", tmp_path / "model")
    (tmp_path / "texts.txt").write_text("the orbit\nthe oven\n")
    arguments = [str(model), str(tmp_path / "texts.txt"), f"--out={tmp_path}/out"]
    run = in_tfx_process(worker.predict_while_changing, tmp_path / changed, *arguments)
    culprit = tmp_path / Path(changed).parts[0]
    assert run.status == 2
    assert run.stderr.endswith(f"error: {culprit} changed while the job ran; run it again\n")
    assert not any((tmp_path / "out").iterdir())


def test_a_full_disk_pushes_neither_the_model_nor_the_version(story, in_tfx_process, tmp_path):
    assert in_tfx_process(worker.push_to_a_full_disk, story.out, tmp_path) == []


def test_beam_reads_many_files_in_several_processes(in_tfx_process, tmp_path, make_corpus):
    """They have a subject and a body, and one text's votes lie in three of them."""
    rows = make_corpus()
    rows += [Example(row.text.upper(), row.label and row.label.title()) for row in rows[1:20]]
    rows[1:1] = [rows[0]._replace(label="music")] * 2
    files = [tmp_path / f"{number}.jsonl" for number in range(4)]
    for number, path in enumerate(files):
        parts = ((*text.split(" ", 1), label) for text, label, _ in rows[number::4])
        lines = (dict(zip(("subject", "body", "label"), each, strict=True)) for each in parts)
        path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    written, processes = in_tfx_process(
        worker.ingested,
        f"{tmp_path}/*.jsonl",
        tmp_path / "out",
        beam_args=["--direct_running_mode=multi_processing", "--direct_num_workers=2"],
        read_options={"annotators": True},
    )
    splits = Splits(Sources(data=files, options=ReadOptions(annotators=True)))
    assert (written, processes) == ({"train": [tuple(filter(None, row)) for _, row in splits]}, 2)
    voted = rows[0].text.replace(" ", "\n", 1)
    assert [row for row in written["train"] if row[0] == voted] == [(voted, "music")]


def test_the_compiled_spec_fits_kfps_schema(in_tfx_process, workplace, make_corpus, write_examples):
    write_examples(workplace / "part-1.jsonl", make_corpus())
    arguments = [
        "part-*.jsonl",
        "--out=spec",
        "--root=gs://b/x",
        "--image=mine:1",
        "--tune",
        "--beam=runner=FlinkRunner",
    ]
    run = in_tfx_process(worker.run_command, *arguments, command="compile")
    assert (run.status, run.stdout.split()) == (0, ["spec/pipeline.json", "spec/Dockerfile"])
    python, beam = re.findall(
        r"ARG (?:PYTHON|BEAM)=(.*)", (workplace / "spec/Dockerfile").read_text()
    )
    assert sys.version.startswith(f"{python}.")
    assert (
        f"\napache-beam=={beam} "
        in Path(__file__).parents[2].joinpath("requirements.txt").read_text()
    )
    job = json.loads((workplace / "spec/pipeline.json").read_text())
    json_format.ParseDict(job, kfp.PipelineJob())
    spec = json_format.ParseDict(job["pipelineSpec"], kfp.PipelineSpec())
    deployment = json_format.ParseDict(
        job["pipelineSpec"]["deploymentSpec"], kfp.PipelineDeploymentConfig()
    )
    tasks = spec.root.dag.tasks
    assert set(tasks) == {*READING, *RETRAINING, "Tuner"}
    assert not any(task.caching_options.enable_cache for task in tasks.values())
    assert "gs://b/x/part-*.jsonl" in str(tasks["ExampleGen"].inputs)
    containers = {name: deployment.executors[f"{name}_executor"].container for name in tasks}
    assert {each.image for each in containers.values()} == {"mine:1"}
    assert {name for name, each in containers.items() if each.resources.accelerator.count} == {
        "Trainer",
        "Tuner",
    }
    assert "--runner=FlinkRunner" in containers["Transform"].args
    (warning,) = run.stderr.splitlines()
    assert "the Trainer will download its encoder" in warning


def test_a_spec_finds_an_encoders_folder_under_its_root(
    in_tfx_process, workplace, make_corpus, write_examples
):
    write_examples(workplace / "sample.jsonl", make_corpus())
    shutil.copytree(FORMAT_1 / "bert", workplace / "bert")
    arguments = ["sample.jsonl", "--out=offline", "--encoder=bert"]
    run = in_tfx_process(worker.run_command, *arguments, command="compile")
    assert "/mnt/ssvae/bert" in (workplace / "offline/pipeline.json").read_text()
    (warning,) = run.stderr.splitlines()
    assert "compile it with --root gs://" in warning


def test_the_notebooks_search_on_multi_label_rows_without_the_unlabelled_ones(
    in_tfx_process, tmp_path, make_corpus, write_examples
):
    no_topics = [Example(" ".join(words), ()) for words in permutations(FILLER, 2)]
    rows = [*make_corpus(150, 0, multi_label=True), *no_topics, Example("zebra " * 99, None)]
    data, out = write_examples(tmp_path / "topics.jsonl", rows), tmp_path / "run"
    settings = {
        "raw_text": True,
        "auto": {"penalty": 1e5, "piece_weight": 1},
        "tune": {"space": {"auto": {"penalty": [0.25]}}},
    }
    cells = {"DATA": data, "SETTINGS": settings | {"supervised": True}}
    progress = in_tfx_process(worker.run_notebook_aloud, "pipeline_and_tuner", tmp_path, **cells)
    assert (out / "serving/1/saved_model.pb").exists()
    assert "trial 2: Brier score" in progress
    assert len(list(out.glob("artifacts/trials/*/oracle.json"))) == 1  # to resume from
    assert read_manifest(out / "model").settings.auto.penalty == 0.25

    # The command's flags ask for the same stages, which it then takes from the cache.
    (tmp_path / "search.toml").write_text(tomli_w.dumps(settings))
    options = ["--supervised", "--tune", "--replace", f"--config={tmp_path}/search.toml"]
    run = in_tfx_process(worker.run_command, str(data), f"--out={out}", *options)
    assert (run.status, run.executed) == (0, ["DriftValidator", "Pusher"])
    assert "] Tuner" in run.stderr

    model = load_model(out / "model")
    assert (model.record.labeled, model.record.unlabeled) == (170, 0)
    assert {"zebra", *hashed(["zebra"])}.isdisjoint(model.words)
    scored = model.scored[FULL]
    assert not scored.expected.any(axis=1).all()
    scores = in_tfx_process(worker.overall_scores, out)
    expected = f1_score(scored.expected, scored.selected, average="micro")
    assert (scores["rows"], scores["micro_f1"]) == (170, pytest.approx(expected))


def test_a_model_without_labels_has_no_evaluator(
    in_tfx_process, tmp_path, make_corpus, write_examples
):
    data = write_examples(tmp_path / "plain.jsonl", make_corpus(0, 40))
    stages = in_tfx_process(worker.stages_of, [data], tmp_path, settings={"model": "nvdm"})
    assert stages == [*READING, "Trainer", "Pusher"]


def test_the_cache_is_keyed_by_the_vectors_file_and_by_the_code(
    in_tfx_process, source_copy, tmp_path, make_corpus, write_examples
):
    data = write_examples(tmp_path / "texts.jsonl", make_corpus())
    vectors = tmp_path / "vectors.txt"

    def key(stage: str, values: list[float]) -> str:
        vectors.write_text(f"orbit {' '.join(map(str, values))}\n")
        settings = {"vectors": str(vectors)}
        return in_tfx_process(worker.properties_of, stage, [data], tmp_path, settings=settings)

    assert key("Trainer", [0.1, 0.2]) == key("Trainer", [0.1, 0.2]) != key("Trainer", [0.1, 0.3])
    before = key("ExampleGen", [0.1, 0.2])
    assert key("ExampleGen", [0.1, 0.3]) == before
    with (source_copy / "keras_models/nvdm.py").open("a") as file:
        file.write("# edited\n")
    assert key("ExampleGen", [0.1, 0.2]) != before
