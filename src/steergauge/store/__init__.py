"""The run folder and the cache: content keys, atomic writes and format versions."""
