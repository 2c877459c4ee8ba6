"""Taking a study of any kind from its settings to a finished run folder."""

import logging
import platform
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from steergauge.errors import Unavailable, UserError
from steergauge.executors.runner import Runner, Workers
from steergauge.importing import importing
from steergauge.pipeline.settings import Plan, StudySettings
from steergauge.store.folder import STUDY, RunFolder
from steergauge.store.results import VariantStore
from steergauge.store.staging import Staging
from steergauge.studies.files import load_study, topping_up
from steergauge.studies.kinds import KINDS
from steergauge.studies.rerunning import resolved, tops_up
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
    "shortcuts", "cuda_graphs",
)  # fmt: skip


def plan_study(study: StudySettings) -> Plan:
    """Check all that can be checked without weights, and count the work."""
    from steergauge.engine.loading.hardware import following

    with following(study.device):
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
        settings |= {} if model is None else {"model": str(model)}
        with importing():
            study = load_study(study, **settings)
    elif ray_address or (workers or 1) > 1:
        raise UserError("Workers load the model themselves. Name it in the study, or run in one process.")
    else:
        from steergauge.engine.spec import LoadedSpec

        loaded = LoadedSpec.of(model)
        study = load_study(study, **settings, model=loaded.name).on(loaded)
    with _Launcher(workers, ray_address) as launcher:
        return launcher.run(study, RunFolder(out))


def run_for_summary(
    source: str, overrides: Sequence[str], out: Path, workers: int | None, ray_address: str | None
) -> str:
    """As `run_study`, with the command line's overrides, for the text alone."""
    with importing():
        study = load_study(source, overrides)
    return str(run_study(study, out, workers=workers, ray_address=ray_address))


class _Launcher(ExitStack):
    """Runs studies one after another, and keeps the workers for as long as the model is the same."""

    def __init__(self, workers: int | None, ray_address: str | None) -> None:
        super().__init__()
        self._asked = workers, ray_address
        self._model: object = None

    def run(self, study: StudySettings, folder: RunFolder) -> FinishedRun:
        if (kind := KINDS[study.kind]).is_made_of_runs:
            _refuse_folder(folder, study)
            with folder.writing():
                finished = kind.run(study, folder, self.run)
        else:
            finished = self._run_one(topping_up(study, folder), folder)
        logger.info("The page is %s", folder.path / "report.html")
        return finished

    def _run_one(self, study: StudySettings, folder: RunFolder) -> FinishedRun:
        with importing():
            plan = plan_study(study)
        if reasons := [reason for reason in (plan.model.unavailable, *plan.unavailable) if reason]:
            raise Unavailable("\n".join(reasons))
        _announce(study, plan)
        _refuse_folder(folder, study)
        if self._model != plan.model:
            self._model = None
            self.close()
            self._pool, self._facts = self.enter_context(_workers(plan, *self._asked))
            self._model = plan.model
        with _writing(folder):
            manifest = _manifest(study, plan) | self._facts
            manifest["full_batches"] = _full_batches(study, plan, manifest, Staging(folder).last_manifest)
            return _run_in(folder, study, manifest, self._pool)


def _full_batches(study: StudySettings, plan: Plan, now: dict[str, Any], last: dict[str, Any]) -> int | None:
    """How many rows they have. A resumed run keeps its size, whatever device it finds."""
    from steergauge.pipeline.generate import FullBatches

    asked = plan.model.device.startswith("cuda") if study.full_batches == "auto" else study.full_batches
    if asked is not True:
        return asked or None
    earlier = last.get("full_batches") if last.get("model") == now["model"] else None
    return earlier or FullBatches.rows_for(plan.model, study.max_new_tokens)


def _announce(study: StudySettings, plan: Plan) -> None:
    """Say where the study will run, and refuse now if it, or a judge, names a device that is not here."""
    from steergauge.engine.loading.hardware import choose_device, require_device, unused_gpu

    for device in (plan.model.device, *_devices(study.model_dump())):
        require_device(choose_device(device))
    logger.info("Running %s on %s, in %s.", plan.model.name, plan.model.device, plan.model.dtype)
    if study.device == "auto" and (warning := unused_gpu(plan.model.device)):
        logger.warning(warning)


def _devices(settings: Mapping[str, Any]) -> Iterator[str]:
    for name, value in settings.items():
        if isinstance(value, Mapping) and name != "request":  # a server's arguments are its own
            yield from _devices(value)
        elif name == "device" and isinstance(value, str):
            yield value


def _recording(folder: RunFolder) -> AbstractContextManager[None]:
    """Say once, and keep in the manifest, what the engine does otherwise than planned."""
    from steergauge.engine.incidents import listening

    @cache
    def record(incident: str) -> None:
        logger.warning(incident)
        if incident not in (known := folder.manifest["incidents"]):
            folder.update_manifest(incidents=[*known, incident])

    return listening(record)


def _refuse_folder(folder: RunFolder, study: StudySettings) -> None:
    earlier = folder.manifest_if_whole.get("kind") or folder.study_if_whole.get("kind", study.kind)
    if earlier != study.kind:
        raise UserError(
            f"{folder.path} holds a {earlier} study, and this is a {study.kind} one. Choose another --out."
        )
    folder.refuse_to_overwrite()


@contextmanager
def _writing(folder: RunFolder) -> Iterator[None]:
    """A study that is refused before its first unit, as for lack of an extra, leaves no new folder."""
    is_new = not folder.path.exists()
    with folder.writing():
        try:
            yield
        except UserError:
            if is_new and not any(folder.units().root.iterdir()):
                shutil.rmtree(folder.path, ignore_errors=True)
            raise


def _run_in(
    folder: RunFolder, study: StudySettings, manifest: dict[str, Any], pool: Workers | None
) -> FinishedRun:
    from steergauge.engine import incidents
    from steergauge.engine.backends import kernels
    from steergauge.engine.loading.hardware import following

    kind, staging, settings = KINDS[study.kind], Staging(folder), study.model_dump(mode="json")
    last, store, used = staging.last_manifest, folder.units(), manifest["kernels"]
    # Units that are reused were computed under the incidents of earlier runs.
    met = [each for each in last.get("incidents", []) if not used or each != kernels.NO_COMPILER]
    if used is False:
        store = VariantStore(store.root, "no kernels", adopts=bool(last) and "kernels" not in last)
    manifest, runner = manifest | {"incidents": met}, Runner(store, pool, manifest["full_batches"])
    with staging.running(settings, manifest, kind.kept_tables) as staged, _recording(staged):
        if used is False:
            incidents.report(kernels.NO_COMPILER)
        with kernels.using(used), following(study.device):
            kind.run(study, staged, runner)
        logger.info("Ran %d units of work, and reused %d.", runner.computed, runner.reused)
        staged.update_manifest(finished=True)
        finished = FinishedRun.of(staged)
        finished.write(staged.path)
        # With the same settings and no unit reused, it is the input files that have changed.
        if folder.has_results and not (runner.reused and tops_up(folder, staged)):
            staging.keep_earlier_results()
        staging.swap_in(edited_study_fits=resolved(folder.path / STUDY) == settings)
    return replace(finished, path=folder.path)


@contextmanager
def _workers(
    plan: Plan, count: int | None, address: str | None
) -> Iterator[tuple[Workers | None, dict[str, Any]]]:
    """The workers, if this is more than one process, and what the manifest says of them.

    The C kernels are used only if every process can build them.
    """
    from steergauge.engine.backends.kernels import builds

    kernels = builds(plan.model.dtype, plan.model.width) if plan.model.device.startswith("cpu") else None
    if address is None and (count or 1) == 1:
        yield None, {"kernels": kernels}
        return
    from steergauge.executors.cluster import ray_workers

    with ray_workers(plan.model, count, address) as workers:
        yield workers, {"workers": workers.hardware(), "kernels": kernels and workers.build_kernels()}


def _manifest(study: StudySettings, plan: Plan) -> dict[str, Any]:
    from steergauge.engine.loading.hardware import describe_hardware

    versions = {}
    for name in sorted(_PACKAGES):
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return {
        "kind": study.kind,
        "model": {fact: getattr(plan.model, fact) for fact in _MODEL_FACTS},
        "versions": {"python": platform.python_version()} | versions,
        "hardware": describe_hardware(plan.model.device),
    }
