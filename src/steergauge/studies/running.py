"""Taking a study of either kind from its settings to a finished run folder."""

import logging
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from steergauge.errors import Unavailable, UserError
from steergauge.executors.runner import Runner, Workers
from steergauge.pipeline.settings import Plan, StudySettings
from steergauge.store.folder import RunFolder
from steergauge.studies.files import load_study, topping_up
from steergauge.studies.kinds import KINDS
from steergauge.studies.runs import FinishedRun

if TYPE_CHECKING:
    from steergauge.engine.model import LanguageModel

logger = logging.getLogger(__name__)

MAX_WORKERS = 1024

_PACKAGES = {
    "accelerate", "numpy", "pandas", "sae-lens", "scikit-learn", "scipy",
    "steergauge", "tokenizers", "torch", "transformers",
}  # fmt: skip
_MODEL_FACTS = (
    "name", "revision", "dtype", "device", "layers", "width", "quantize", "device_map", "thinking",
)  # fmt: skip


def plan_study(study: StudySettings) -> Plan:
    """Check all that can be checked without weights, and count the work."""
    return KINDS[study.kind].plan(study)


def run_study(
    study: str | Path | Mapping[str, Any] | StudySettings,
    out: str | Path,
    *,
    model: "LanguageModel | str | Path | None" = None,
    workers: int | None = None,
    ray_address: str | None = None,
    **settings: Any,
) -> FinishedRun:
    """Run or resume a study in the folder `out`, and return its tables and figures.

    `study` is a file, a built-in name or a dictionary, and `settings` replace its top-level keys.
    `model` is one that is loaded already, or the name of another than the study's.
    """
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise UserError(f"There cannot be {workers} workers. Ask for 1 to {MAX_WORKERS:,}.")
    if model is None or isinstance(model, str | Path):
        study = load_study(study, **settings | ({} if model is None else {"model": str(model)}))
    elif ray_address or (workers or 1) > 1:
        raise UserError("Workers load the model themselves. Name it in the study, or run in one process.")
    else:
        from steergauge.engine.spec import LoadedSpec

        loaded = LoadedSpec.of(model)
        study = load_study(study, **settings, model=loaded.name).on(loaded)

    study = topping_up(study, RunFolder(out))
    plan = plan_study(study)
    if reasons := [reason for reason in (plan.model.unavailable, *plan.unavailable) if reason]:
        raise Unavailable("\n".join(reasons))
    folder = RunFolder(out)
    if (earlier := folder.manifest.get("kind", study.kind)) != study.kind:
        raise UserError(
            f"{out} holds a {earlier} study, and this is a {study.kind} one. Choose another --out."
        )
    with folder.writing():
        with _workers(plan, workers, ray_address) as (pool, facts):
            folder.begin(study.model_dump(mode="json"), _manifest(study, plan) | facts)
            runner = Runner(folder.units(), pool)
            KINDS[study.kind].run(study, folder, runner)
        folder.update_manifest(finished=True)
        logger.info("Ran %d units of work, and reused %d.", runner.computed, runner.reused)
        finished = FinishedRun.of(folder)
        finished.write(folder.path)
    logger.info("The page is %s", folder.path / "report.html")
    return finished


@contextmanager
def _workers(
    plan: Plan, count: int | None, address: str | None
) -> Iterator[tuple[Workers | None, dict[str, Any]]]:
    """The workers, if this is more than one process, and what the manifest says of them."""
    if address is None and (count or 1) == 1:
        yield None, {}
        return
    from steergauge.executors.cluster import ray_workers

    with ray_workers(plan.model, count, address) as workers:
        yield workers, {"workers": workers.hardware()}


def _manifest(study: StudySettings, plan: Plan) -> dict[str, Any]:
    from steergauge.engine.hardware import describe_hardware

    installed = {each.name.lower().replace("_", "-"): each.version for each in metadata.distributions()}
    versions = {name: installed[name] for name in sorted(_PACKAGES & installed.keys())}
    return {
        "kind": study.kind,
        "model": {fact: getattr(plan.model, fact) for fact in _MODEL_FACTS},
        "versions": {"python": platform.python_version()} | versions,
        "hardware": describe_hardware(plan.model.device),
    }
