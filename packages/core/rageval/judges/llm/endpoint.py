"""An OpenAI-compatible server, reached through the `openai` SDK."""

import os
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from rageval._util.secrets import secrets_in
from rageval._util.threads import in_thread
from rageval.calls.failures import TransientError, classify
from rageval.errors import InputError

_ADDRESS_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_API_BASE")
"""The SDK reads the first. LangChain, LlamaIndex and LiteLLM read the second."""
_OUR_FIELDS = ("messages", "input", "response_format")
_NO_KEY = "no-key-given"


class Endpoint:
    """Posts JSON and returns JSON, with the SDK's own retries off.

    Our own client is the blocking one, run on threads: it belongs to no event loop, so one judge
    can serve a script, a notebook and a server's loop alike.
    """

    def __init__(
        self,
        base_url: str | None = None,
        api_key: str | None = None,
        client: Any = None,
        timeout: float = 120,
    ) -> None:
        self._timeout = timeout
        self._given = client
        if client is not None:
            if base_url or api_key or not hasattr(client, "post"):
                raise InputError("Pass a client of the openai SDK, or else base_url and api_key.")
            base_url, api_key = str(client.base_url), client.api_key
        base_url = base_url or next(filter(None, map(os.environ.get, _ADDRESS_VARIABLES)), None)
        api_key = api_key or os.environ.get("OPENAI_API_KEY")
        if not (base_url or api_key):
            raise InputError(
                "A model was named, but no endpoint. Set OPENAI_API_KEY for OpenAI, or "
                "OPENAI_BASE_URL (--base-url) for another server. Name none for the local judge."
            )
        self._base_url = base_url or "https://api.openai.com/v1"
        self._api_key = (api_key or _NO_KEY).strip()
        parts = urlsplit(self._base_url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InputError("The base URL must look like http://localhost:11434/v1.")
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        """The base URL without any credentials in it."""
        self.key_digest = hash(self._api_key)
        """Tells one customer's key from another's, within this process."""

    async def post(
        self, path: str, body: dict[str, Any], **extra: dict[str, str]
    ) -> dict[str, Any]:
        import openai

        who = f"{body['model']} at {self.address}"
        client = self._given or _client(self._base_url, self._api_key, os.getpid())
        options = {
            "max_retries": 0,
            "timeout": self._timeout,
            **{k: v for k, v in extra.items() if v},
        }
        secrets = [self._api_key, *(v for each in extra.values() for v in each.values())]

        secrets += secrets_in({k: v for k, v in body.items() if k not in _OUR_FIELDS})

        if is_async := isinstance(client, openai.AsyncOpenAI):
            # A connection kept from a loop that has ended takes the request and loses the reply.
            options["headers"] = {"Connection": "close", **extra.get("headers", {})}

        def call() -> Any:
            # The typed methods cost more CPU than the rest of a request put together.
            return client.post(path, body=body, cast_to=object, options=options)

        try:
            reply = await (call() if is_async else in_thread(call))
        except ValueError:
            reply = None
        except Exception as error:
            raise classify(error, who, *secrets) from None
        if not isinstance(reply, dict):
            raise TransientError(f"{who} did not reply with JSON. Check the base URL.", 200)
        if reply.get("error"):  # some proxies report a failure under status 200
            raise classify(_InBodyError(reply), who, *secrets)
        return reply


class _InBodyError(Exception):
    def __init__(self, body: dict[str, Any]) -> None:
        code = body["error"].get("code") if isinstance(body["error"], dict) else None
        is_status = isinstance(code, int) and 400 <= code < 600
        self.body, self.status_code = body, code if is_status else 502


@lru_cache(maxsize=16)
def _client(base_url: str, api_key: str, process: int) -> Any:
    """`process` keeps a forked child off its parent's connections."""
    import openai

    return openai.OpenAI(base_url=base_url, api_key=api_key)
