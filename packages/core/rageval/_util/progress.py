"""A progress bar on stderr."""

import sys
from typing import Any


def progress_bar(title: str, unit: str, total: int, show: bool | None, initial: int = 0) -> Any:
    """If `show` is None, it is drawn only on a terminal. In a log it is drawn seldom."""
    from tqdm import tqdm

    return tqdm(
        desc=title,
        unit=unit,
        total=total,
        initial=initial,
        disable=None if show is None else not show,
        mininterval=0.2 if sys.stderr.isatty() else 10,
    )
