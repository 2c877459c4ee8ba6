from steergauge.report.parts import Text


def forecast(study, pilot):
    yield Text(f"{len(study.questions)} questions give no interval.")
