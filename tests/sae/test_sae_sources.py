"""Releases go through SAELens's real directory and loaders. Only the files that it fetches are stand-ins."""

import json
from dataclasses import replace

import huggingface_hub
import numpy as np
import pytest
import torch
from sae_lens.loading import pretrained_sae_loaders as loaders
from safetensors.torch import save_file
from tiny_saes import random_lens, saved

from steergauge.engine.spec import ModelSpec
from steergauge.errors import UserError
from steergauge.sae import Health, SaeSettings, SaeSpec, ScaleFeatures, lens, sources
from steergauge.store.keys import fingerprint

MODEL = ModelSpec("a-model", "0", "float32", "cpu", layers=46, width=32)
HIDDEN = 0.1 * torch.randn(200, 32, generator=torch.Generator().manual_seed(1))


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    def download(repo_id, filename, subfolder="", **_):
        if not (path := tmp_path / repo_id / subfolder / filename).exists():
            raise FileNotFoundError(f"{repo_id} has no {filename}")
        return str(path)

    monkeypatch.setattr(loaders, "hf_hub_download", download)
    monkeypatch.setattr(loaders, "get_safetensors_tensor_shapes", lambda *_: {"w_enc": [32, 64]})
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("STEERGAUGE_CACHE", str(tmp_path / "cache"))
    SaeSpec.load.cache_clear()
    return tmp_path


@pytest.mark.parametrize(
    ("release", "name", "width", "layer", "size"),
    [
        ("gemma-scope-2b-pt-res-canonical", "layer_12/width_16k/canonical", 2304, 12, 16_384),
        ("gemma-scope-9b-pt-res-canonical", "layer_20/width_16k/canonical", 3584, 20, 16_384),
        ("gemma-scope-9b-it-res-canonical", "layer_20/width_16k/canonical", 3584, 20, 16_384),
        ("gemma-scope-27b-pt-res-canonical", "layer_22/width_131k/canonical", 4608, 22, 131_072),
    ],
)
def test_the_paper_s_gemma_scope_saes_are_placed_without_a_download(release, name, width, layer, size):
    spec = SaeSettings(release=release, id=name).resolve(replace(MODEL, width=width))
    assert (spec.layer, spec.size) == (layer, size)


@pytest.mark.parametrize("offline", [None, "layout remembered", "file cached"])
def test_gemma_scope_2_fires_above_its_thresholds_with_no_decoder_bias(hub, monkeypatch, offline):
    (folder := hub / "google/gemma-scope-2-1b-it/resid_post/layer_13_width_16k_l0_medium").mkdir(parents=True)
    config = {"architecture": "jump_relu", "model_name": "gemma-3-1b-it"}
    (folder / "config.json").write_text(json.dumps(config))
    weights = {name.lower(): value for name, value in random_lens("jumprelu").state_dict().items()}
    save_file(weights, folder / "params.safetensors")
    settings = SaeSettings(release="gemma-scope-2-1b-it-res", id=folder.name)
    if offline == "layout remembered":
        settings.resolve(MODEL)
    elif offline:
        monkeypatch.setattr(sources, "try_to_load_from_cache", lambda *names: str(hub.joinpath(*names)))
    if offline:
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
        monkeypatch.setattr(loaders, "get_safetensors_tensor_shapes", lambda *_: pytest.fail("asked the hub"))
    spec = settings.resolve(MODEL).prepare()
    before = HIDDEN @ weights["w_enc"] + weights["b_enc"]
    assert spec.layer == 13
    assert np.allclose(spec.load().encode(HIDDEN), before * (before > weights["threshold"]), atol=1e-6)


@pytest.mark.parametrize("recipe", ["saelens", "paper"])
def test_llama_scope_follows_its_authors_threshold_or_the_paper_s(recipe, hub):
    scale, threshold, w = 5.91907514450867, 0.3555, random_lens()
    (folder := hub / "fnlp/Llama3_1-8B-Base-LXR-8x/Llama3_1-8B-Base-L15R-8x/checkpoints").mkdir(parents=True)
    config = {
        "d_model": 32,
        "d_sae": 64,
        "hook_point_in": "blocks.15.hook_resid_post",
        "jump_relu_threshold": threshold,
        "dataset_average_activation_norm": {"in": 32**0.5 / scale},
    }
    (folder.parent / "hyperparams.json").write_text(json.dumps(config))
    weights = {
        "encoder.weight": w.W_enc.T,
        "encoder.bias": w.b_enc,
        "decoder.weight": w.W_dec.T,
        "decoder.bias": w.b_dec,
    }
    save_file({name: value.contiguous() for name, value in weights.items()}, folder / "final.safetensors")

    z = scale * HIDDEN @ w.W_enc + w.b_enc
    recipes = {"paper": z > threshold, "saelens": z * w.W_dec.norm(dim=1) > scale * threshold}
    fires = recipes.pop(recipe)
    sae = SaeSettings(release="llama_scope_lxr_8x", id="l15r_8x", recipe=recipe).resolve(MODEL).load()
    assert sae.layer == 15
    assert fires.any()
    torch.testing.assert_close(
        ScaleFeatures(sae, range(64), 0).apply(HIDDEN, 15), HIDDEN - (z * fires) @ w.W_dec / scale
    )
    health, ((other, its_fires),) = sae.health(HIDDEN), recipes.items()
    assert (health.published_l0, health.other_recipe) == (50, (other, int(its_fires.sum()) / len(HIDDEN)))


@pytest.mark.parametrize(("l0", "warns"), [(10, True), (35, False), (110, False), (1089, True)])
def test_an_l0_far_from_the_releases_warns_and_gives_the_other_recipes(l0, warns):
    health = Health(l0, 0.7, 1000, 32_768, 4096, published_l0=50, other_recipe=("saelens", 52))
    said = "(52.0 with `recipe: saelens`), and its release lists 50"
    assert [said in warning for warning in health.warnings] == [True] * warns


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"release": "llama-scope-lxr-8x", "id": "l15r_8x"}, "Did you mean 'llama_scope_lxr_8x'"),
        ({"release": "llama_scope_lxr_8x", "id": "l15r8x"}, "Did you mean 'l15r_8x'"),
        ({"release": "llama_scope_lxr_8x", "id": "l15r_8x"}, "width 4096"),
        ({"release": "someone/saes", "id": "layer-1"}, "Cannot fetch the SAE"),
        (
            {"release": "gemma-scope-2b-pt-mlp-canonical", "id": "layer_1/width_16k/canonical"},
            "residual-stream",
        ),
        ({"release": "gemma-scope-2b-pt-res-canonical", "id": "layer_1/width_16k/canonical"}, "width 2304"),
        ({"release": "llama_scope_lxr_8x"}, "'release' and 'id' together"),
        ({"folder": "here", "train": {}}, "only one of"),
        ({"folder": "here", "recipe": "paper"}, "llama_scope_lx"),
        ({"folder": "nowhere"}, "has no cfg.json"),
        ({"train": {"k": 500}}, "only 128 features"),
        ({"train": {"text": "a.txt", "own_text": True}}, "only one of"),
        ({"train": {"column": "body"}}, "belong to a 'dataset'"),
        ({"train": {"token": 5}}, "Did you mean 'tokens'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_settings_name_the_cause(settings, message):
    with pytest.raises(ValueError, match=message):
        SaeSettings(**settings).resolve(MODEL, 1)


@pytest.mark.parametrize(
    ("hook", "layer"),
    [
        ("blocks.3.hook_resid_post", 3),
        ("blocks.3.hook_resid_pre", 2),
        ("model.layers.11", 11),
        ("layers.0", 0),
    ],
)
def test_a_folder_s_layer_is_the_block_whose_output_it_reads(hook, layer, tmp_path):
    assert SaeSettings(folder=saved(random_lens(hook=hook), tmp_path)).resolve(MODEL).layer == layer


@pytest.mark.parametrize(
    ("made", "layer", "message"),
    [
        ({"width": 48}, 1, "has width 48, and a-model has 32"),
        ({}, 2, "reads layer 1, not layer 2"),
        ({"hook": "blocks.46.hook_resid_post"}, None, "Layer 46 is out of range"),
        ({"hook": "blocks.0.hook_resid_pre"}, None, "not the output of a decoder block"),
        ({"hook": "model.layers.1.mlp"}, 1, "not the output of a decoder block"),
        ({"hook": None}, None, "does not say which layer"),
        ({"normalize_activations": "expected_average_only_in"}, 1, "scaled activations"),
    ],
)
def test_an_sae_that_does_not_fit_the_model_is_refused(made, layer, message, tmp_path):
    with pytest.raises(UserError, match=message):
        SaeSettings(folder=saved(random_lens(**made), tmp_path)).resolve(MODEL, layer).load()


@pytest.mark.parametrize("name", ["cfg.json", "sae_weights.safetensors"])
def test_a_damaged_folder_is_refused_by_name(name, tmp_path):
    (saved(random_lens(), tmp_path) / name).write_text("{")
    with pytest.raises(UserError, match=tmp_path.name):
        SaeSettings(folder=tmp_path).resolve(MODEL).load()


def test_results_are_keyed_by_an_sae_s_weights_and_not_by_its_place(tmp_path):
    first, changed = random_lens(), random_lens()
    changed.b_enc[0] += 1
    folders = [saved(each, tmp_path / name) for each, name in [(first, "a"), (first, "b"), (changed, "c")]]
    a, b, c = (fingerprint(SaeSettings(folder=folder).resolve(MODEL).prepare()) for folder in folders)
    assert a == b != c


def test_without_saelens_the_message_is_the_install_command(monkeypatch):
    monkeypatch.setattr(lens, "find_spec", lambda _: None)
    with pytest.raises(UserError, match=r"pip install '.\[sae\]'"):
        SaeSettings().resolve(MODEL, 1)
