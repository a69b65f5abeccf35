"""The pages at / and /docs, for trying the service by hand."""

from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter, Request
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse

router = APIRouter(include_in_schema=False)

_FILES = Path(__file__).parent / "playground_files"
_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'", "Cache-Control": "no-cache"}


@router.get("/")
@router.get("/playground.js")
@router.get("/verdict.js")
@router.get("/playground.css")
async def page(request: Request) -> FileResponse:
    return FileResponse(_FILES / (request.scope["route"].path[1:] or "index.html"), headers=_HEADERS)


@router.get("/docs")
async def api_page() -> HTMLResponse:
    """With Swagger UI's files from its package, and no badge from its validator, so that it needs no other host."""
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="Unmask API",
        swagger_js_url="swagger-ui-bundle.js",
        swagger_css_url="swagger-ui.css",
        swagger_favicon_url="data:,",
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
    )


@router.get("/swagger-ui-bundle.js")
@router.get("/swagger-ui.css")
async def api_page_file(request: Request) -> FileResponse:
    return FileResponse(str(files("fastapi_swagger.resources") / request.scope["route"].path[1:]))
