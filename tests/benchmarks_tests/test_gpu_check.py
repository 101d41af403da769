import pytest

from benchmarks import gpu_check
from ssvae.serving.export import export_version


def test_without_a_gpu_it_says_so(monkeypatch):
    monkeypatch.setattr(gpu_check.tf.config, "list_physical_devices", lambda _: [])
    with pytest.raises(SystemExit, match="sees no GPU"):
        gpu_check.main()


def test_it_judges_what_is_served_and_goes_on_after_a_failure(ngram_model, tmp_path, monkeypatch):
    def call(*command, **_):
        if command[:3] == gpu_check.SERVE:
            gpu_check.serve(command[3])
        elif "export" not in command and "train" not in command:
            raise gpu_check.CheckFailed("no device")

    monkeypatch.setattr(gpu_check, "call", call)
    monkeypatch.setattr(gpu_check, "KINDS", {"SSVAE-II": ()})
    export_version(ngram_model, tmp_path / "0" / "serving")
    faults = gpu_check.check(tmp_path)
    assert [name for name, fault in faults.items() if not fault] == ["SSVAE-II"] and len(
        faults
    ) == 5
    monkeypatch.setattr(gpu_check, "TOPICS", {"music": "orbit rocket"})
    with pytest.raises(SystemExit, match="right for 0%"):
        gpu_check.serve(tmp_path / "0" / "serving")
