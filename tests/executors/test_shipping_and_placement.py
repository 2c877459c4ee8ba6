import shutil
from dataclasses import replace

import pytest

from steergauge import UserError
from steergauge.engine.spec import ModelSpec
from steergauge.executors import shipping
from steergauge.executors.placement import place
from steergauge.executors.shipping import Receiver, Sender

ON_GPU = ModelSpec("model", "", "bfloat16", "cuda", 4, 32)


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home" / "sae" / "inner").mkdir(parents=True)
    (tmp_path / "home" / "sae" / "inner" / "weights").write_text("ours")
    (tmp_path / "home" / "method.py").write_text("ours")
    return tmp_path / "home"


def test_a_worker_without_our_files_or_with_others_gets_copies(home, tmp_path):
    sent = Sender(bytes).pack({"sae": home / "sae", "deep": [(home / "method.py",)]})
    shutil.rmtree(home / "sae")
    (home / "method.py").write_text("theirs")
    unit = Receiver(bytes, tmp_path / "worker").unpack(*sent)
    ((method,),) = unit["deep"]
    assert (unit["sae"] / "inner" / "weights").read_text() == method.read_text() == "ours"
    assert (method.name, (home / "method.py").read_text()) == ("method.py", "theirs")


def test_what_is_too_large_to_send_must_be_there_already(home, tmp_path, monkeypatch):
    monkeypatch.setattr(shipping, "MAX_BYTES", 3)
    sent = Sender(bytes).pack(home / "sae")
    assert Receiver(bytes, tmp_path / "worker").unpack(*sent) == home / "sae"
    shutil.rmtree(home)
    with pytest.raises(UserError, match="put a larger one at that path"):
        Receiver(bytes, tmp_path / "worker").unpack(*sent)


@pytest.mark.parametrize(
    ("changes", "asked", "nodes", "expected"),
    [
        ({}, None, [4, 4, 0], (8, 1)),
        ({}, 2, [8], (2, 1)),
        ({}, 3, [1], (3, 0.3333)),
        ({"device_map": "auto"}, None, [4, 4, 0], (2, 4)),
        ({"device_map": "auto"}, 3, [4, 4], (3, 2)),
        ({"device": "cpu"}, None, [0, 0], (2, 0)),
    ],
)
def test_workers_share_the_gpus(changes, asked, nodes, expected):
    assert place(replace(ON_GPU, **changes), asked, nodes) == expected


def test_a_placement_that_would_wait_for_ever_is_refused():
    with pytest.raises(UserError, match="has no GPU"):
        place(ON_GPU, 2, [0, 0])
    with pytest.raises(UserError, match="Set device to cuda"):
        place(replace(ON_GPU, device="cuda:1"), 2, [2])
