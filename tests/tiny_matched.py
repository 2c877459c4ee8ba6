"""A matched study that a tiny random model can run: its behaviour is how a reply begins."""

import numpy as np
import pandas as pd
import torch
import yaml
from tiny_saes import random_lens, saved

LAYER = 1
PLUGINS = """
from steergauge import Add


def starts_low(prompt, response):
    return response[:1] < "~"


def has_low_start(prompt, response):
    return min(response[:2], default="") < "~"


def half_push(contrast, strength):
    return Add([contrast.layer], contrast.directions[contrast.layer], -strength / 2)
"""
OPEN_GATE = dict(min_words=0, min_diversity=0, min_alphabetic=0, max_repeated=1)


def save_sae(folder, layer=LAYER):
    """A random ReLU SAE of 64 features, tied so that ablating a feature removes its own direction."""
    lens = random_lens(hook=f"blocks.{layer}.hook_resid_post")
    lens.W_dec.data = torch.nn.functional.normalize(lens.W_dec.data.roll(layer, 1), dim=-1)
    lens.W_enc.data = 0.5 * lens.W_dec.data.T.contiguous()
    return str(saved(lens, folder))


def write_study(folder, model):
    """Writes the study file and all that it names, and returns its path."""
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz"), 7)) for _ in range(240)]
    pool = pd.DataFrame({"prompt": words, "template": [f"family-{row // 3}" for row in range(240)]})
    pool.to_csv(folder / "pool.csv", index=False)
    (folder / "own.py").write_text(PLUGINS)
    study = {
        "kind": "matched",
        "model": str(model),
        "dtype": "float32",
        "device": "cpu",
        "sae": {"folder": save_sae(folder / "sae")},
        "behaviour": {
            "name": "starting with a plain character",
            "prompts": str(folder / "pool.csv"),
            "judge": f"{folder}/own.py:starts_low",
            "second_judge": f"{folder}/own.py:has_low_start",
        },
        "coherence": OPEN_GATE,
        "seeds": [7, 13],
        "prompts": {
            "fit_shown": 14,
            "fit_not_shown": 14,
            "calibration_shown": 12,
            "calibration_not_shown": 3,
            "test_shown": 12,
            "test_not_shown": 8,
        },
        "k": [4, 40],
        "sweeps": {"dense-same-layer": [0.1, 0.6], "dense-all-layers": [0.1]},
        "matching": {"target_tolerance": 0.1, "rounds": 4},
        "controls": {"k": [4]},
        "injection": {"gamma": [0.1, 0.3, 0.6], "factor": [1.5, 3], "k": [4]},
        "utility": {"cloze": {"items": 4, "kl": True}, "retain": {"items": 2, "roles": ["reference"]}},
        "diagnostics": {
            "splits": 1,
            "prompts": 6,
            "single_features": 2,
            "layers": [0, 2],
            "saes": {2: {"folder": save_sae(folder / "sae-2", layer=2)}},
            "k": 4,
        },
        "max_new_tokens": 4,
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    return folder / "study.yaml"
