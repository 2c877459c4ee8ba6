"""What an earlier release wrote opens, whole, in this one."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from steergauge import open_run
from steergauge.geometry import load_geometry
from steergauge.store.folder import FORMAT_VERSION
from steergauge.studies.files import load_study

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORMATS = [FIXTURES / f"format-{version}" for version in range(1, FORMAT_VERSION + 1)]


@pytest.mark.parametrize("kind", ["recovery", "matched"])
@pytest.mark.parametrize("fixtures", FORMATS, ids=lambda path: path.name)
def test_an_old_run_folder_gives_its_own_summary(cli, fixtures, kind, tmp_path):
    run = shutil.copytree(fixtures / kind, tmp_path / kind)
    then = pd.read_csv(run / "summary.csv")
    (run / "summary.csv").unlink()
    assert cli("report", run)[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv(run / "summary.csv")[then.columns], then)
    assert load_study(run / "study.yaml").kind == kind
    conditions = open_run(run).stored("conditions")
    saved = conditions["geometry"].dropna() if kind == "recovery" else []
    assert {run / file for file in saved} == set(run.glob("geometries/*/*/*"))
    for file in saved:
        assert load_geometry(run / file).sample(2, np.random.default_rng(0), 1.0).shape == (2, 32)


@pytest.mark.parametrize("fixtures", FORMATS, ids=lambda path: path.name)
def test_an_old_geometry_gives_its_own_samples(fixtures):
    samples = json.loads((fixtures / "geometries" / "samples.json").read_text())
    assert len(samples) == 7
    for shape, then in samples.items():
        geometry = load_geometry(fixtures / "geometries" / f"{shape}.safetensors")
        np.testing.assert_allclose(geometry.sample(2, np.random.default_rng(0), 0.5), then, atol=1e-4)
