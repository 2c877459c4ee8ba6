"""A finished run of any kind, opened for reading."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from steergauge.errors import unknown_name
from steergauge.report.document import Report
from steergauge.report.parts import Note
from steergauge.store.folder import RunFolder
from steergauge.studies.kinds import kind_of


@dataclass(frozen=True, eq=False, repr=False)
class FinishedRun(Report):
    """A run's report, with the folder that it came from."""

    path: Path
    study: dict[str, Any]
    manifest: dict[str, Any]

    @classmethod
    def of(cls, folder: RunFolder) -> Self:
        report = kind_of(folder).compose(folder)
        study, manifest = dict(folder.study), dict(folder.manifest)
        notes = [Note(incident, "warning") for incident in folder.manifest.get("incidents", ())]
        page, headline = replace(report.page, lead=[*report.page.lead, *notes]), [*report.headline, *notes]
        return cls(page, report.tables, headline, folder.path, study, manifest)

    @property
    def kind(self) -> str:
        return self.manifest["kind"]

    def stored(self, name: str) -> pd.DataFrame:
        """A table as the study stored it, such as `examples` or `conditions`."""
        names = [path.stem for path in self.path.glob("*.parquet")]
        if name not in names:
            raise unknown_name("stored table", name, names)
        return RunFolder(self.path).read_table(name)


def open_run(path: str | Path) -> FinishedRun:
    """A finished run's tables and figures. It loads no model and writes nothing."""
    folder = RunFolder.open(path)
    return folder.reading(lambda: FinishedRun.of(folder))
