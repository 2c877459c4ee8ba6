"""Taking a study of either kind from its settings to a finished run folder."""

import logging
import platform
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from steergauge.errors import UserError
from steergauge.executors.runner import Runner
from steergauge.store.folder import RunFolder
from steergauge.studies.files import KINDS
from steergauge.studies.settings import Plan, StudySettings

logger = logging.getLogger(__name__)

_PACKAGES = {
    "accelerate", "numpy", "pandas", "sae-lens", "scikit-learn", "scipy",
    "steergauge", "tokenizers", "torch", "transformers",
}  # fmt: skip
_MODEL_FACTS = (
    "name",
    "revision",
    "dtype",
    "device",
    "layers",
    "width",
    "quantize",
    "device_map",
    "thinking",
)


def plan_study(study: StudySettings) -> Plan:
    """Check all that can be checked without weights, and count the work."""
    return import_module(f"steergauge.studies.{study.kind}").plan(study)


def run_study(study: StudySettings, out: str | Path) -> str:
    """Run or resume `study` in the folder `out`, and return its table as text."""
    plan = plan_study(study)
    folder = RunFolder(out)
    if (earlier := folder.manifest.get("kind", study.kind)) != study.kind:
        raise UserError(
            f"{out} holds a {earlier} study, and this is a {study.kind} one. Choose another --out."
        )
    with folder.writing():
        folder.begin(study.model_dump(mode="json"), _manifest(study, plan))
        runner = Runner(folder.units())
        import_module(f"steergauge.studies.{study.kind}").run(study, folder, runner)
        folder.update_manifest(finished=True)
        logger.info("Ran %d units of work, and reused %d.", runner.computed, runner.reused)
        return _build_report(folder)


def report_run(path: str | Path) -> str:
    """Rebuild a finished run's summary and page from its stored tables, and return its table as text."""
    folder = RunFolder.open(path)
    with folder.writing():
        return _build_report(folder)


def _build_report(folder: RunFolder) -> str:
    kind = folder.manifest.get("kind")
    if kind not in KINDS:
        raise UserError(f"{folder.path} holds a study of the unknown kind '{kind}'. Upgrade steergauge.")
    table = import_module(f"steergauge.report.{kind}").build(folder)
    logger.info("The page is %s", folder.path / "report.html")
    return table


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
