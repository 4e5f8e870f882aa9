"""Opens a data file and picks its reader."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rageval.datasets.json_files import read_json
from rageval.errors import InputError


def read_file(path: Path) -> Iterator[tuple[str, Any]]:
    """Each row of the file, after the words that say where it is."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            for place, row in read_json(file):
                yield f"{path}, {place}", row
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
