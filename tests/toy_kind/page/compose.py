import pandas as pd
from toy_kind.schema import EXAMPLES

from steergauge.report.document import Report
from steergauge.report.parts import Page, Section, Table


def compose(folder):
    verdicts = EXAMPLES.read(folder)["verdict"]
    summary = pd.DataFrame([{"n": len(verdicts), "coherent": verdicts.mean(), "judge": "coherence"}])
    return Report(
        Page("Toy", [Section("Coherence", [Table(summary)])]), {"summary": summary}, [Table(summary)]
    )
