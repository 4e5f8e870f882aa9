"""Documents from files, plain texts or a framework's objects."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rageval.datasets.files import text_codec, undecodable
from rageval.errors import InputError, require

_SUFFIXES = (".txt", ".text", ".md", ".markdown", ".pdf")

_log = logging.getLogger("rageval")


class Document(NamedTuple):
    text: str
    source: str
    id: str | None = None


def read_documents(given: Any, encoding: str | None) -> Iterator[Document]:
    """A string alone is a path. In a list, a string is a text, and a Path is a path."""
    if isinstance(given, str | os.PathLike):
        given = [Path(given)]
    elif isinstance(given, Mapping) or _text_of(given) is not None:
        given = [given]
    if not isinstance(given, Iterable):
        raise InputError(f"Documents cannot be read from a {type(given).__name__}. Pass a list.")
    for number, each in enumerate(given, 1):
        if isinstance(each, os.PathLike):
            yield from _from_path(Path(each).expanduser(), encoding)
        else:
            yield _from_object(each, f"document-{number}")


def _text_of(given: Any) -> Any:
    if isinstance(given, str):
        return str(given)
    if isinstance(given, Mapping):
        return given.get("text", given.get("page_content"))
    if hasattr(given, "get_content"):
        return given.get_content()
    return getattr(given, "page_content", None)


def _from_object(given: Any, name: str) -> Document:
    if not isinstance(text := _text_of(given), str):
        raise InputError(
            f"{name} is a {type(given).__name__} with no text. Pass strings, dicts with a 'text', "
            "paths, or LangChain or LlamaIndex documents."
        )
    metadata = given if isinstance(given, Mapping) else getattr(given, "metadata", None) or {}
    ids = (getattr(given, "id", None), getattr(given, "id_", None), metadata.get("id"))
    own = next((str(each) for each in ids if each is not None), None)
    sources = (metadata.get(key) for key in ("source", "file_name", "filename"))
    return Document(text, str(next(filter(None, sources), own or name)), own)


def _from_path(path: Path, encoding: str | None) -> Iterator[Document]:
    if not os.path.exists(path):
        raise InputError(
            f"There is no file or folder '{str(path)[:200]}'. To pass a text, put it in a list."
        )
    root = path if path.is_dir() else path.parent
    below = (each for each in sorted(path.rglob("*")) if each.is_file())
    files = [f for f in below if not any(p[0] == "." for p in f.relative_to(root).parts)]
    files = files if path.is_dir() else [path]
    unread = [each.name for each in files if each.suffix.lower() not in _SUFFIXES]
    if len(unread) == len(files):
        found = f" It has only {', '.join(unread[:3])}." if unread and path.is_dir() else ""
        raise InputError(f"There is no text, Markdown or PDF file at {path}.{found}")
    if unread:
        names = ", ".join(unread[:3]) + (" and others" if len(unread) > 3 else "")
        _log.warning("Left out, as neither text, Markdown nor PDF: %s.", names)
    for file in files:
        if file.suffix.lower() in _SUFFIXES:
            name = file.relative_to(root).as_posix()
            if not (text := _read(file, encoding)).strip():
                _log.warning("%s holds no text. A scanned PDF needs OCR first.", file)
            yield Document(text, name, name)


def _read(file: Path, encoding: str | None) -> str:
    try:
        if file.suffix.lower() == ".pdf":
            return _read_pdf(file)
        if "\0" in (text := file.read_text(text_codec(encoding))):
            raise undecodable(file, encoding)
    except UnicodeError:
        raise undecodable(file, encoding) from None
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from None
    return text


def _read_pdf(file: Path) -> str:
    pypdf = require("pypdf", "pdf", "A PDF file")
    try:
        return "\n".join(page.extract_text() for page in pypdf.PdfReader(file).pages)
    except (pypdf.errors.PyPdfError, pypdf.errors.DependencyError) as error:
        raise InputError(f"{file} is locked or damaged ({error}). Mend or remove it.") from None
