"""The page at /, for trying the service by hand."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

router = APIRouter(include_in_schema=False)

_FILES = Path(__file__).parent / "playground_files"
_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'", "Cache-Control": "no-cache"}


@router.get("/")
async def page() -> FileResponse:
    return FileResponse(_FILES / "index.html", headers=_HEADERS)


@router.get("/playground.js")
async def script() -> FileResponse:
    return FileResponse(_FILES / "playground.js", media_type="text/javascript", headers=_HEADERS)


@router.get("/playground.css")
async def style() -> FileResponse:
    return FileResponse(_FILES / "playground.css", media_type="text/css", headers=_HEADERS)
