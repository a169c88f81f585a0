"""A report is written whole to disk first: it shows one moment, and a slow reader holds no transaction."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from tempfile import TemporaryFile
from typing import IO, Any
from urllib.parse import quote

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from fastapi.routing import iter_route_contexts

from settlement.application.ports.files import TableWriter
from settlement.entrypoints.schemas.accounting import PAGE_POLICY, FileFormat, ReportTable, write_table

CHUNK_BYTES = 2**16
AS_FILE = "/file"
MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "html": "text/html",
    "zip": "application/zip",
}


def also_as(*formats: str) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    return {200: {"content": {MEDIA_TYPES[format]: {} for format in formats}}}


def file_routes(routers: Iterable[APIRouter]) -> APIRouter:
    """Each route that has `also_as` once more, beneath its path, where a generated client expects bytes."""
    files = APIRouter()
    for route in iter_route_contexts([route for router in routers for route in router.routes]):
        if route.response_model and route.responses.get(200, {}).get("content"):
            files.add_api_route(
                f"{route.path}{AS_FILE}",
                route.dependant.call,
                name=f"download_{str(route.name).partition('_')[2]}",
                methods=route.methods,
                response_model=route.response_model,
                responses=route.responses,
                dependencies=route.dependencies,
                tags=route.tags,
            )
    return files


def download(name: str, format: str, write: Callable[[IO[bytes]], None]) -> Response:
    file = TemporaryFile()  # noqa: SIM115
    try:
        write(file)
    except BaseException:
        file.close()
        raise
    headers = {
        "Content-Length": str(file.tell()),
        "Cache-Control": "no-store",
        "Content-Security-Policy": PAGE_POLICY,
        "X-Content-Type-Options": "nosniff",
    }
    if format in ("csv", "xlsx", "zip"):
        file_name = re.sub(r"[^\w.-]", "_", f"{name}.{format}")  # it may hold a user's id
        named = f'filename="{file_name}"' if file_name.isascii() else f"filename*=UTF-8''{quote(file_name)}"
        headers["Content-Disposition"] = f"attachment; {named}"
    return StreamingResponse(_chunks(file), media_type=MEDIA_TYPES[format], headers=headers)


def download_table(tables: TableWriter, name: str, table: ReportTable, format: FileFormat) -> Response:
    def write(out: IO[bytes]) -> None:
        before, after = (b'{"data":', b',"next_cursor":null}') if format == "json" else (b"", b"")
        out.write(before)
        write_table(tables, out, table, format)
        out.write(after)

    return download(name, format, write)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, CHUNK_BYTES), b"")
