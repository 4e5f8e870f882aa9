"""Makes `help()` show the keywords that a function only passes on."""

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

_ARGS = re.compile(r"^Args:\n((?: +.*\n?)+)", re.MULTILINE)
_ENTRY = re.compile(r"^    (\w+):.*(?:\n     .*)*", re.MULTILINE)


def passes_on_to(target: Any, *, but: tuple[str, ...] = ()) -> Callable[[F], F]:
    """Put the target's keywords in place of `**`, and add their entries to the `Args`."""

    def spelled_out(function: F) -> F:
        signature = inspect.signature(function)
        is_open = any(each.kind == each.VAR_KEYWORD for each in signature.parameters.values())
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        theirs = inspect.signature(target).parameters
        added = [
            each.replace(kind=each.KEYWORD_ONLY)
            for name, each in theirs.items()
            if is_open
            and name not in (*signature.parameters, *but)
            and each.default is not each.empty
        ]
        shared = theirs.keys() & {each.name for each in (*own, *added)}
        docs = (each.__doc__ or "" for each in (target, target.__init__))
        listed = "\n".join(
            found[1] for doc in docs if (found := _ARGS.search(inspect.cleandoc(doc)))
        )
        entries = {found[1]: found[0] for found in _ENTRY.finditer(listed) if found[1] in shared}
        doc = inspect.cleandoc(function.__doc__ or "Make one.")
        heading = "" if _ARGS.search(doc) else "\n\nArgs:"
        function.__doc__ = "\n".join([doc + heading, *entries.values()])
        vars(function)["__signature__"] = signature.replace(parameters=[*own, *added])
        return function

    return spelled_out
