from steergauge.report.parts import Section, Table


def sections(tables, labels, judged):
    return [Section("Coherence", [Table(tables["summary"], caption=judged)])]
