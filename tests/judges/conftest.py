import pytest
from judge_server import judge_server


@pytest.fixture
def server(monkeypatch, tmp_path):
    """With an empty cache of answers, and no key."""
    monkeypatch.setenv("STEERGAUGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("STEERGAUGE_JUDGE_KEY", raising=False)
    with judge_server() as running:
        yield running
