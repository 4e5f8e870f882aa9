"""Which service, version and environment a request ran in."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

NAMES = {
    "service.name": "service.name",
    "service.version": "service.version",
    "deployment.environment.name": "environment",
    "deployment.environment": "environment",
    "langfuse.environment": "environment",
}
"""An attribute of a resource or a span, and its name in a sample's metadata."""

SESSION = "session.id"


def of_resource(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a resource that each of its spans is given."""
    return {key: attributes[key] for key in (*NAMES, SESSION) if key in attributes}


def service_in(sources: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """As metadata. The first of these sets of attributes to have a value decides it."""
    found: dict[str, str] = {}
    for attributes in sources:
        for key, name in NAMES.items():
            if (value := attributes.get(key)) and not str(value).startswith("unknown_service"):
                found.setdefault(name, str(value))
    return found


def service_of_process(provider: Any) -> dict[str, str]:
    """From a tracer provider's resource, and from OpenTelemetry's environment variables."""
    named = map(os.environ.get, ("OTEL_SERVICE_NAME", "OTEL_RESOURCE_ATTRIBUTES"))
    sources = [getattr(getattr(provider, "resource", None), "attributes", {})]
    if any(named):
        from opentelemetry.sdk.resources import OTELResourceDetector

        sources.append(OTELResourceDetector().detect().attributes)
    return service_in(sources)
