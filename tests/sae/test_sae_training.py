import json

import numpy as np
import pytest
import torch
from sae_lens import SAE

from steergauge.data.corpus import Corpus, shipped_conversations
from steergauge.engine.spec import ModelSpec
from steergauge.sae import Sae, SaeSettings, TrainSettings
from steergauge.sae.general_text import CONTEXT, token_rows
from steergauge.sae.training import Training, fit_topk

SMALL = ["--layer", 1, "--tokens", 3000, "--k", 8, "--epochs", 1]
LINES = [f"{number} is the number of this line, and its square is {number**2}." for number in range(60)]


@pytest.fixture
def model(tiny_folder):
    return ModelSpec.resolve(tiny_folder)


@pytest.fixture
def text(tmp_path):
    (path := tmp_path / "text.txt").write_text("\n".join(LINES))
    return path


def test_training_recovers_a_planted_dictionary_in_the_activations_own_units():
    torch.manual_seed(0)
    atoms = torch.nn.functional.normalize(torch.randn(24, 32), dim=1)
    chosen = torch.rand(11_000, 24).topk(2).indices
    hidden = 300 + (100 * (1 + torch.rand(11_000, 2, 1)) * atoms[chosen]).sum(1)
    sae = Sae(fit_topk(hidden[1000:], size=64, k=3, epochs=20, seed=0), layer=1)
    assert sae.health(hidden[:1000]).explained_variance > 0.9
    assert np.median((atoms.numpy() @ sae.decoder.T).max(1)) > 0.9


@pytest.mark.parametrize("source", ["shipped", "text", "dataset", "own-text"])
def test_the_command_saves_an_sae_that_saelens_and_a_study_can_load(source, cli, model, text, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/train.jsonl").write_text("\n".join(json.dumps({"body": line}) for line in LINES))
    options = {
        "shipped": [],
        "text": ["--text", text],
        "dataset": ["--dataset", tmp_path / "data", "--column", "body"],
        "own-text": ["--own-text"],
    }
    status, out, err = cli("sae", "train", model.name, *SMALL, *options[source], "--out", tmp_path / "sae")
    assert (status, out.strip()) == (0, str(tmp_path / "sae"))
    assert "of variance explained" in err
    assert SAE.load_from_disk(tmp_path / "sae").cfg.k == 8
    spec = SaeSettings(folder=tmp_path / "sae").resolve(model)
    assert (spec.layer, spec.size) == (1, 128)


def test_the_saved_sae_has_the_health_that_was_reported(model, text, tmp_path):
    training = TrainSettings(text=text, k=8).resolve(model, 1)
    reported = training.train(tmp_path / "sae")
    lm = model.load()
    held_out = lm.capture_tokens(LINES[::20], [1], chat=False)[1]
    measured = SaeSettings(folder=tmp_path / "sae").resolve(model).load().health(held_out)
    assert measured.tokens == reported.tokens
    assert measured.explained_variance == pytest.approx(reported.explained_variance, abs=1e-4)


def test_a_study_finds_what_the_command_cached_until_the_text_changes(cli, model, text, monkeypatch):
    assert cli("sae", "train", model.name, *SMALL, "--text", text)[0] == 0
    monkeypatch.setattr(Training, "train", lambda *_: pytest.fail("trained again"))
    settings = SaeSettings(train={"text": text, "tokens": 3000, "k": 8, "epochs": 1})
    prepared = settings.resolve(model, 1).prepare()
    monkeypatch.setenv("STEERGAUGE_CACHE", str(text.parent))  # as on a worker
    assert prepared.load().size == 128
    assert prepared.name.startswith("TopK, 8 of 128")
    monkeypatch.setenv("STEERGAUGE_CACHE", str(prepared.source.path.parents[1]))
    text.write_text("Something else.")
    with pytest.raises(pytest.fail.Exception, match="trained again"):
        settings.resolve(model, 1).prepare()


def test_a_huge_first_activation_reaches_neither_training_nor_health(model, text):
    training, lm = TrainSettings(text=text).resolve(model, 1), model.load()
    before = training.activations()

    def swell(_block, _inputs, hidden):
        return torch.cat([1e6 * hidden[:, :1], hidden[:, 1:]], 1)

    with lm.blocks[1].register_forward_hook(swell, prepend=True):
        torch.testing.assert_close(training.activations(), before, atol=1e-3, rtol=1e-3)


def test_an_opening_that_every_row_shares_is_trained_on_seldom_and_never_counted_as_held_out(model, text):
    text.write_text("\n".join(f"A shared opening: {line}" for line in LINES))
    training, held_out = TrainSettings(text=text).resolve(model, 1).activations()
    assert len(held_out) == sum(map(len, LINES[::20]))
    assert len(training) + len(held_out) == sum(map(len, LINES)) + 4 * len("A shared opening: ")


def test_a_long_document_is_cut_into_rows_that_each_begin_with_one_bos(tiny_lm, text):
    text.write_text(document := " ".join(LINES))
    rows = token_rows(tiny_lm, Corpus.of_file(text), 10**6)
    assert all(len(row) <= CONTEXT and row[0] == 1 and row.count(1) == 1 for row in rows)
    assert "".join(tiny_lm.tokenizer.decode(row[1:]) for row in rows) == document


def test_own_text_is_the_model_s_reply_and_not_the_shipped_one(tiny_lm):
    prompt = tiny_lm.encode(shipped_conversations()[0].prompt)
    (shipped,), (own,) = (token_rows(tiny_lm, Corpus.shipped(own), 1) for own in (False, True))
    assert shipped[: len(prompt)] == own[: len(prompt)] == prompt
    assert len(prompt) < len(own)
    assert own != shipped


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--layer", 9], "Layer 9 is out of range"),
        (["--layer", 1, "--tokens", 200], "need at least 512"),
        (["--layer", 1, "--text", "absent.txt"], "no text file at absent.txt"),
        (["--layer", 1, "--own-text", "--text", "a.txt"], "only one of"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(options, message, cli, model):
    status, _, err = cli("sae", "train", model.name, *options)
    assert status == 2
    assert message in err


def test_an_existing_sae_is_not_overwritten(cli, model, tmp_path):
    (tmp_path / "cfg.json").write_text("mine")
    assert cli("sae", "train", model.name, *SMALL, "--out", tmp_path)[0] == 2
    assert (tmp_path / "cfg.json").read_text() == "mine"
