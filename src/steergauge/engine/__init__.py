"""The model: loading, capture, edits, generation and scoring."""
