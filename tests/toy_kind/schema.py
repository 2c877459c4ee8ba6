from steergauge.store.tables import TableSchema

EXAMPLES = TableSchema("examples", {"response": "string", "verdict": "boolean"})
