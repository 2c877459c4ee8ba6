"""A finished folder is left as it is only while all that its results depend on is as it was."""

import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import huggingface_hub
import pytest
import yaml
from small_study import write_study

import steergauge
from steergauge import run_study
from steergauge.engine import hardware
from steergauge.methods.method import Method
from steergauge.methods.registry import METHODS
from steergauge.store.folder import RunFolder
from steergauge.store.receipt import RECEIPT, Receipt
from steergauge.studies import environment, inputs, running
from steergauge.studies.files import load_study, study_values
from steergauge.studies.unchanged import valid_receipt

SMALL = {"methods": ["mine.py:first", "unsteered"], "alphas": 0.5, "splits": 1, "per_concept": {}}
METHOD = """
from steergauge.geometry import Points

def first(context):
    return Points(context.activations.values[:1])
"""


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def retouch(path):
    """One byte changes, and neither the size nor the date."""
    before, content = Path(path).stat(), Path(path).read_bytes()
    Path(path).write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture(scope="module")
def made(tiny_folder, tmp_path_factory):
    """A run beside all that it names, by relative paths, so that a copy of the whole can be spoiled."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        patch.setenv("STEERGAUGE_CACHE", "cache")
        shutil.copytree(tiny_folder, "model")
        write("tools.csv", "instance\nsaw\ndrill\nchisel\nwrench\npliers\n")
        write("mine.py", METHOD)
        write("cache/sae/one/cfg.json", "{}")
        study = yaml.safe_load(write_study(Path(), "model").read_text())
        write("study.yaml", yaml.safe_dump(study | SMALL | {"concepts": "tools.csv"}))
        return home, run_study("study.yaml", "run")


@pytest.fixture
def first(made, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made[0], tmp_path / "home"))
    monkeypatch.setenv("STEERGAUGE_CACHE", "cache")
    assert is_current()
    return made[1]


def is_current(*overrides, study="study.yaml"):
    return valid_receipt(RunFolder("run"), study_values(study, overrides)) is not None


def test_the_command_prints_the_same_verdict_without_importing_the_engine(first):
    command = [sys.executable, "-X", "importtime", "-m", "steergauge", "run", "study.yaml", "--out", "run"]
    dates = {path: path.stat().st_mtime_ns for path in Path("run").rglob("[!.]*.*")}
    places = {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | places)
    assert done.stdout == f"{first}\n" and "Ran 0 units" in done.stderr
    assert dates == {path: path.stat().st_mtime_ns for path in dates}
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    heavy = {"transformers", "matplotlib", *(["torch"] if environment.processor() else [])}
    assert "pandas" in imported and not imported & heavy


def test_python_gets_the_same_run_which_outlives_its_folder(first, monkeypatch):
    monkeypatch.delattr(running, "plan_study")
    again = run_study("study.yaml", "run")
    shutil.rmtree("run")
    assert type(again) is type(first) and again.summary.equals(first.summary) and str(again) == str(first)
    assert (again.study, again.manifest) == (first.study, first.manifest)
    assert pickle.loads(pickle.dumps(again)).figures.keys() == first.figures.keys()


def test_the_folders_own_study_is_the_same_study_and_another_setting_is_not(first):
    assert is_current(study="run/study.yaml")
    assert not is_current("seed=1") and not is_current("test.samples=4")


@pytest.mark.parametrize(
    "name",
    [
        *("tools.csv", "mine.py", "judge.py", "model/model.safetensors", "model/tokenizer.json"),
        *("run/summary.csv", "run/report.html", "run/examples.parquet", "run/tables/differences.csv"),
        *("run/manifest.json", "run/study.yaml", "run/private/study.yaml", "run/geometries/*/*/*"),
        f"run/{RECEIPT}",
    ],
)
@pytest.mark.parametrize("spoil", [retouch, os.remove])
def test_a_file_that_is_changed_or_gone_is_noticed(first, name, spoil):
    spoil(next(Path().glob(name)))
    assert not is_current()


@pytest.mark.parametrize(
    "name",
    [
        "run/audit.parquet",
        "run/private/staging/manifest.json",
        "model/adapter_config.json",
        "cache/sae/one/cfg.json",
    ],
)
def test_labels_a_stopped_rerun_an_adapter_and_another_sae_are_noticed(first, name):
    write(name, "new")
    assert not is_current()


def test_removed_work_is_noticed(first):
    next(Path("run").glob("private/units/*/*")).unlink()
    assert not is_current()


def test_an_edited_summary_in_the_receipt_is_never_printed(first):
    write(f"run/{RECEIPT}", Path("run", RECEIPT).read_text().replace("maxbench", "maxbunch"))
    assert not is_current()


def test_a_newly_installed_package_is_noticed(first, monkeypatch):
    write("site/numpy-9.dist-info/METADATA", "Name: numpy\nVersion: 9")
    monkeypatch.syspath_prepend("site")
    assert not is_current()


def test_a_change_to_our_own_code_or_data_is_noticed(first, monkeypatch):
    copy = shutil.copytree(Path(steergauge.__file__).parent, "elsewhere")
    monkeypatch.setattr(steergauge, "__file__", f"{copy}/__init__.py")
    assert is_current() and not environment.runs_as_on_disk(environment.software_files())
    retouch("elsewhere/judges/coefficients.json")
    assert not is_current()


@pytest.mark.parametrize(
    ("module", "name"), [(environment, "processor"), (hardware, "choose_dtype"), (hardware, "choose_device")]
)
def test_another_meaning_of_auto_is_noticed(first, monkeypatch, module, name):
    monkeypatch.setattr(module, name, lambda *_: "cpu:1")
    assert not is_current()


def test_a_method_that_a_script_registers_is_noticed(first, monkeypatch):
    monkeypatch.setitem(METHODS, "pca", Method("pca", lambda context: None))
    assert not is_current()


def test_a_judges_model_on_the_hub_is_asked_for_its_commit(first, monkeypatch):
    study = load_study("study.yaml")
    plan = running.plan_study(study)
    judges = replace(plan.model, name="org/judge", revision="abc", folder=None)
    models = inputs.hub_models(study, replace(plan, judged=(({"model": judges}, 1),)), ["model"])
    replace(Receipt.read(RunFolder("run")), models=models).write(RunFolder("run"))
    heads = {"org/judge": "abc"}
    monkeypatch.setattr(
        huggingface_hub, "hf_hub_download", lambda name, file, revision: f"{heads[name]}/{file}"
    )
    assert is_current()
    heads["org/judge"] = "def"
    assert not is_current()
    heads["org/judge"] = "abc"
    write("org/judge/config.json", "{}")
    assert not is_current()


def test_missing_verdicts_are_asked_for_again(first):
    write("judge.py", "def rate(prompt, response, concept):\n    return None\n")
    run_study("study.yaml", "run", judge={"name": "judge.py:rate", "max_failures": 1}, methods="unsteered")
    assert Receipt.read(RunFolder("run")) is None


def test_a_file_that_is_edited_during_the_run_leaves_no_receipt(first, monkeypatch):
    run_in = running._run_in

    def then_edit(*arguments):
        finished = run_in(*arguments)
        retouch("tools.csv")
        return finished

    monkeypatch.setattr(running, "_run_in", then_edit)
    run_study("study.yaml", "run", methods="unsteered")
    assert Receipt.read(RunFolder("run")) is None


@pytest.mark.parametrize(
    ("changes", "traceable"),
    [
        ({"revision": "v2", "sae": {"folder": "sae"}}, True),
        ({"behaviour": "own.py:make"}, False),
        ({"edits": {"mine": {"function": "own.py:push"}}}, False),
        ({"behaviour": {"prompts": {"dataset": "org/set", "column": "prompt"}}}, False),
        ({"sae": {"release": "a", "id": "b"}}, False),
        ({"sae": {"train": {"dataset": "org/set"}}}, False),
        ({"utility": {"mmlu": {}}}, False),
        ({"behaviour": {"judge": {"name": "llama-guard", "revision": "v2"}}}, False),
    ],
)
def test_what_cannot_be_checked_cheaply_is_always_resumed_in_full(changes, traceable):
    assert inputs.is_traceable(load_study({"kind": "matched", "model": "m"} | changes)) == traceable


def test_a_matched_studys_files_are_found_and_a_prompt_is_not_taken_for_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("pairs.csv", "sae/cfg.json", "matched/summary.csv", "judges/__init__.py", "judges/mine.py"):
        write(name, "")
    monkeypatch.syspath_prepend(tmp_path)
    behaviour = {"pairs": "pairs.csv", "judge": "judges.mine:says", "instruction": "~Say\0" * 200 + ":this"}
    study = load_study({"kind": "matched", "model": "m", "sae": {"folder": "sae"}, "behaviour": behaviour})
    found = inputs.files_of(inputs.named_files(study), inputs.named_functions(study))
    assert [path.name for path in found] == ["pairs.csv", "cfg.json", "__init__.py", "mine.py"]
