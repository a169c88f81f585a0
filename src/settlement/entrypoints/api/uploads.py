"""A file is sent as the whole body, to a path that ends in /file."""

from collections.abc import AsyncIterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import Depends, Query, Request

from settlement.application.ports.files import DateOrder, DecimalMark, ReadOptions
from settlement.entrypoints.api.dependencies import BusinessClock
from settlement.entrypoints.schemas.fields import Text, read_options

OCTETS = "application/octet-stream"
BINARY = {"type": "string", "format": "binary"}
# For a route's `openapi_extra`.
FILE_BODY = {"requestBody": {"required": True, "content": {OCTETS: {"schema": BINARY}}}}


async def _spooled(
    request: Request,
    filename: Annotated[
        str,
        Query(max_length=60, pattern=r"^[^/\\\x00-\x1f.][^/\\\x00-\x1f]*$", description="Such as a.xlsx."),
    ] = "upload",
) -> AsyncIterator[Path]:
    with TemporaryDirectory() as folder:
        path = Path(folder, filename)
        with path.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        yield path


async def _options(
    clock: BusinessClock,
    column: Annotated[list[Text] | None, Query(description="OURS=THEIRS")] = None,
    currency: Text | None = None,
    timezone: Text | None = None,
    encoding: Text | None = None,
    date_order: DateOrder | None = None,
    decimal_mark: DecimalMark | None = None,
    sheet: Text | None = None,
) -> ReadOptions:
    zone = timezone or clock.zone.key
    return read_options(column or [], currency, zone, encoding, date_order, decimal_mark, sheet, clock.zone)


# Put the permission before it in a route's parameters, so that nothing is spooled for a stranger.
Upload = Annotated[Path, Depends(_spooled)]
UploadOptions = Annotated[ReadOptions, Depends(_options)]
