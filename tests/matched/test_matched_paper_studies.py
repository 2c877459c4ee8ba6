import datasets
import huggingface_hub.constants
import pytest

from steergauge.engine.spec import ModelSpec
from steergauge.studies.files import built_in_studies, load_study
from steergauge.studies.matched import plan

SET_UPS = {
    "matched-gemma-2-9b": ("google/gemma-2-9b-it", "layer_20/width_16k/canonical, at layer 20"),
    "matched-gemma-2-2b": ("google/gemma-2-2b-it", "layer_12/width_16k/canonical, at layer 12"),
    "matched-gemma-2-27b": ("google/gemma-2-27b-it", "layer_22/width_131k/canonical, at layer 22"),
    "matched-llama-3.1-8b": ("meta-llama/Llama-3.1-8B-Instruct", "l15r_8x, at layer 15"),
    "matched-layer-scan": ("google/gemma-2-9b-it", "at layer 20"),
    "matched-injection": ("google/gemma-2-9b-it", "at layer 20"),
}


@pytest.fixture(autouse=True)
def _no_hub_and_no_weights(monkeypatch, tmp_path):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "datasets")
    monkeypatch.setattr(ModelSpec, "load", lambda _: pytest.fail("weights were loaded"))


def test_every_set_up_is_built_in():
    assert {name for name in built_in_studies() if name.startswith("matched")} == {"matched-demo", *SET_UPS}


@pytest.mark.parametrize("name", SET_UPS)
def test_plan_checks_a_set_up_and_lists_what_is_gated(name, cli):
    model, sae = SET_UPS[name]
    status, out, err = cli("plan", name)
    assert status == 0, err
    (gated,) = (line for line in out.splitlines() if line.startswith("gated"))
    assert f"{model}, meta-llama/Llama-Guard-3-1B, allenai/wildjailbreak" in gated
    assert sae in out
    blocked = "\n".join(line for line in out.splitlines() if line.startswith("Cannot run yet"))
    assert all(word in blocked for word in (model, "Llama-Guard", "wildjailbreak", "cais/mmlu", "harmbench"))
    assert ("l15r_8x" in blocked) == ("llama" in name)


def test_the_work_is_counted_without_the_data():
    # The unsteered model, the reference and five layers, each on 160 prompts and 100 sums, for three seeds.
    assert plan(load_study("matched-layer-scan")).generations == 2000 + 3 * 7 * (160 + 100)


@pytest.mark.parametrize(
    ("name", "setting", "message"),
    [
        ("matched-gemma-2-9b", "model=google/gemma-2-2b-it", "has width 3584"),
        ("matched-llama-3.1-8b", "layer=14", "reads layer 15"),
        ("matched-llama-3.1-8b", "k=[40000]", "the SAE has 32,768"),
        ("matched-layer-scan", "diagnostics.layers=[42]", "Layer 42 is out of range"),
    ],
)
def test_a_mistake_is_found_without_the_hub(name, setting, message, cli):
    status, _, err = cli("plan", name, "--set", setting)
    assert status == 2 and message in err


def test_a_run_stops_on_what_is_unavailable_and_writes_nothing(cli, tmp_path):
    status, _, err = cli("run", "matched-injection", "--out", tmp_path / "run")
    assert status == 2 and "allenai/wildjailbreak" in err
    assert not (tmp_path / "run").exists()
