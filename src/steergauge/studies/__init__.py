"""Any kind of study, from its file to its finished folder and report."""
