"""A file that a command writes appears whole, or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from errno import EEXIST
from pathlib import Path
from secrets import token_hex
from typing import IO

OWNER_ONLY = 0o600  # for a file with whole account or resident numbers


@contextmanager
def whole_file(path: Path, mode: int = 0o666, *, overwrite: bool = True) -> Iterator[IO[bytes]]:
    """It is written beside `path`, and takes that name once it is on the disk. Raises `OSError`."""
    if path.exists():
        if not overwrite:
            raise FileExistsError(EEXIST, os.strerror(EEXIST), str(path))
        if not path.is_file():  # a pipe or a device must not be replaced
            with path.open("wb") as stream:
                yield stream
            return
        path = path.resolve()
        mode &= path.stat().st_mode  # the stricter of the two
    partial = path.with_name(f".{token_hex(8)}.partial")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
