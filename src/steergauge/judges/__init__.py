"""Text becomes verdicts, behind one protocol."""
