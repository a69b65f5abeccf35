"""The discovery document that Google's client libraries need."""

import re

from fastapi import APIRouter, Request, Response

from unmask.api.exchange import PlainRoute, json_reply, service_of

router = APIRouter(tags=["Perspective"], route_class=PlainRoute)

# Google's standard ones. Its client library refuses any that the discovery document leaves out.
_PARAMETERS = "key fields quotaUser alt callback $.xgafv access_token oauth_token uploadType upload_protocol".split()


@router.get("/$discovery/rest")
async def discovery(request: Request) -> Response:
    """For Google's client libraries, which send every call to the `rootUrl` in here."""
    body = {"$ref": "Body"}
    methods = {
        name: {"id": f"commentanalyzer.comments.{name}", "httpMethod": "POST", "path": f"v1alpha1/comments:{name}"}
        | {"request": body, "response": body}
        for name in ("analyze", "suggestscore")
    }
    document = {
        **{"kind": "discovery#restDescription", "discoveryVersion": "v1"},
        **{"id": "commentanalyzer:v1alpha1", "name": "commentanalyzer", "version": "v1alpha1"},
        **{"rootUrl": _root_url(request), "servicePath": "", "batchPath": "batch"},
        "parameters": {name: {"type": "string", "location": "query"} for name in _PARAMETERS}
        | {"prettyPrint": {"type": "boolean", "location": "query"}},
        "schemas": {"Body": {"id": "Body", "type": "object", "properties": {}}},
        "resources": {"comments": {"methods": methods}},
    }
    reply = json_reply(document)
    # It reflects the caller's own headers, so no shared cache may hand it to another.
    reply.headers["Cache-Control"] = "no-store"
    return reply


def _root_url(request: Request) -> str:
    if public_url := service_of(request).settings.public_url:
        return public_url.rstrip("/") + "/"
    standard = dict(re.findall(r'(proto|host)="?([^;"]+)', request.headers.get("forwarded", "").split(",")[0]))

    def forwarded(part: str) -> str:
        return request.headers.get(f"x-forwarded-{part}", standard.get(part, "")).split(",")[0].strip()

    host = forwarded("host") or request.headers.get("host", "")
    if forwarded("port") not in ("", "80", "443") and not re.search(r":\d+$", host):
        host += f":{forwarded('port')}"
    return f"{forwarded('proto') or 'http'}://{host}{forwarded('prefix').rstrip('/')}/"
