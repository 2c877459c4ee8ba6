"""Pure statistics: no model and no files."""
