"""The page at /, for trying the service by hand."""

from pathlib import Path

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse

router = APIRouter(include_in_schema=False)

_FILES = Path(__file__).parent / "playground_files"
_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'", "Cache-Control": "no-cache"}


@router.get("/")
@router.get("/playground.js")
@router.get("/playground.css")
async def page(request: Request) -> FileResponse:
    return FileResponse(_FILES / (request.scope["route"].path[1:] or "index.html"), headers=_HEADERS)
