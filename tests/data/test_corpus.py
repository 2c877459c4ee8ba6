import json
import lzma
from types import SimpleNamespace

import datasets
import huggingface_hub
import pytest
import zstandard

from steergauge.data.behaviour import built_in_requests, load_pool
from steergauge.data.corpus import CORPUS_FILE, LONGEST_LINE, Corpus, shipped_conversations
from steergauge.errors import UserError
from steergauge.store.keys import fingerprint


def test_the_shipped_corpus_says_that_it_is_model_generated():
    corpus = json.loads(lzma.decompress(CORPUS_FILE.read_bytes()))
    assert corpus["about"].startswith("Model-generated")
    assert 290_000 < corpus["tokens"] < 310_000


def test_the_shipped_corpus_has_no_prompt_twice_and_none_that_a_study_measures_on():
    prompts = [conversation.prompt for conversation in shipped_conversations()]
    assert len(set(prompts)) == len(prompts)
    assert not {request.text for request in (*load_pool(), *built_in_requests("retain"))} & set(prompts)


def test_a_file_saved_on_windows_gives_the_same_documents(tmp_path):
    (tmp_path / "a.txt").write_bytes("\ufeffOne.\r\n\r\n  Twö. \r\n".encode())
    assert list(Corpus.of_file(tmp_path / "a.txt").documents()) == ["One.", "Twö."]


def test_a_file_that_is_one_long_line_is_read_in_pieces(tmp_path):
    (tmp_path / "a.txt").write_text("x" * (LONGEST_LINE + 5))
    assert list(map(len, Corpus.of_file(tmp_path / "a.txt").documents())) == [LONGEST_LINE, 5]


def test_another_encoding_is_refused_by_name(tmp_path):
    (tmp_path / "a.txt").write_text("One.", encoding="utf-16")
    with pytest.raises(UserError, match=r"a\.txt is not UTF-8"):
        list(Corpus.of_file(tmp_path / "a.txt").documents())


def test_a_data_set_in_a_folder_skips_empty_rows_and_is_keyed_by_its_contents(tmp_path):
    (file := tmp_path / "train.jsonl").write_text('{"text": "One.", "n": 1}\n{"text": null, "n": 2}\n')
    corpus = Corpus.of_dataset(str(tmp_path))
    assert list(corpus.documents()) == ["One."]
    for column, message in [("txt", "Did you mean 'text'"), ("n", "is not text")]:
        with pytest.raises(UserError, match=message):
            list(Corpus.of_dataset(str(tmp_path), column=column).documents())
    file.write_text('{"text": "Two."}\n')
    assert fingerprint(Corpus.of_dataset(str(tmp_path))) != fingerprint(corpus)


def test_a_hub_data_set_is_streamed_at_the_commit_that_keys_it(monkeypatch):
    def load(name, subset, *, split, revision, streaming):
        return [{"text": f"{name} {subset} {split} {revision} {streaming}"}]

    monkeypatch.setattr(huggingface_hub, "dataset_info", lambda _: SimpleNamespace(sha="abc"))
    monkeypatch.setattr(datasets, "load_dataset", load)
    assert list(Corpus.of_dataset("some/text", "en").documents()) == ["some/text en train abc True"]


def test_shards_compressed_like_the_piles_are_read(tmp_path):
    (tmp_path / "train.jsonl.zst").write_bytes(zstandard.compress(b'{"text": "One."}\n'))
    assert list(Corpus.of_dataset(str(tmp_path)).documents()) == ["One."]


@pytest.mark.parametrize("declared", [True, False], ids=["offline", "unreachable"])
def test_without_the_hub_a_data_set_keeps_the_key_that_it_last_had(monkeypatch, declared):
    def unreachable(_):
        raise ConnectionError("no route")

    for sha in ("earlier", "latest"):
        monkeypatch.setattr(huggingface_hub, "dataset_info", lambda _, sha=sha: SimpleNamespace(sha=sha))
        online = Corpus.of_dataset("some/text")
    monkeypatch.setattr(huggingface_hub, "dataset_info", unreachable)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", declared)
    assert Corpus.of_dataset("some/text") == online and online.revision == "latest"
    with pytest.raises(UserError, match="Cannot find the data set other/text"):
        Corpus.of_dataset("other/text")


@pytest.fixture(autouse=True)
def _hub_not_declared_offline(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
