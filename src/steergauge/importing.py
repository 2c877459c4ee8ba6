"""Getting the large libraries loaded sooner."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Importing torch and transformers makes a million lasting objects, which Python would keep sifting."""
    usual = gc.get_threshold()
    gc.set_threshold(usual[0] and 200_000, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)
