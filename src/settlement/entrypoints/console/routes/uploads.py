"""Taking in files: a template, a preview that records nothing, and then all of the file or none."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Response

from settlement.application.errors import Unavailable
from settlement.domain.errors import Invalid, NotFound, Refusal
from settlement.domain.settling.amendments import Amendment
from settlement.entrypoints.api.dependencies import Access, Guide, Proposals, Tables
from settlement.entrypoints.api.downloads import download_table
from settlement.entrypoints.console.file_kinds import CONFIRMED_KINDS, IMPORT, Upload
from settlement.entrypoints.console.forms import Done, Form
from settlement.entrypoints.console.proposing import carried_over, preview_or_propose
from settlement.entrypoints.console.visit import Visit, visit_for
from settlement.entrypoints.schemas.accounting import ReportTable
from settlement.entrypoints.schemas.fields import Id

router = APIRouter()

MAX_NAME_LENGTH = 60
KINDS = (*CONFIRMED_KINDS, "comparison", "amendment")

Uploader = Annotated[Visit, visit_for(IMPORT)]
Sent = Annotated[Upload, Depends()]


@router.get("/uploads")
def kinds(visit: Uploader) -> Response:
    return visit.page("uploads", kinds=KINDS)


@router.get("/uploads/{kind}")
def upload_page(visit: Uploader, guide: Guide, kind: Id) -> Response:
    columns = guide.columns(_among(KINDS, kind), visit.words.language)
    headings = {column.name: column.heading for column in columns if column.heading != column.name}
    return visit.page("upload", kind=kind, columns=columns, file_headings=headings)


@router.get("/uploads/{kind}/template")
def template(
    visit: Uploader, guide: Guide, tables: Tables, kind: Id, format: Literal["csv", "xlsx"] = "xlsx"
) -> Response:
    """Headings alone: an example row would sooner or later be recorded."""
    words = visit.words
    headings = [column.heading for column in guide.columns(kind, words.language)]
    name = _among(KINDS if headings else (), kind)
    return download_table(tables, name, ReportTable(words.name("file", kind), headings, (), ()), format)


@router.post("/uploads/comparison/file")
def compare(sent: Sent, guide: Guide) -> Response:
    """It records nothing, so there is nothing to confirm."""

    def work() -> Done:
        with saved_file(sent.form) as file:
            return sent.comparison(file)

    return sent.form.act(work, lambda: upload_page(sent.form.visit, guide, "comparison"))


@router.post("/uploads/amendment/file")
def amend(sent: Sent, guide: Guide, access: Access, proposals: Proposals) -> Response:
    form = sent.form

    def change() -> Amendment:
        if not form.optional("held"):
            with saved_file(form) as file:
                form.typed["held"] = access.hold_file(form.who, file)
        with TemporaryDirectory() as folder:
            return sent.amendment(access.held_file(form.who, form.text("held"), Path(folder)))

    return preview_or_propose(form, proposals, change, lambda: upload_page(form.visit, guide, "amendment"))


@router.post("/uploads/{kind}/file")
def preview(sent: Sent, guide: Guide, access: Access, kind: Id) -> Response:
    form, kind = sent.form, _among(CONFIRMED_KINDS, kind)
    try:
        with saved_file(form) as file:
            result, glance = sent.rehearse(kind, file), guide.glance(kind, file, sent.options())
            form.typed["held"] = access.hold_file(form.who, file)
    except (Refusal, Unavailable) as error:
        return form.refused(error, lambda: upload_page(form.visit, guide, kind))
    return form.visit.page(
        "upload_preview",
        kind=kind,
        file_name=file.name,
        result=result,
        glance=glance,
        totals=sent.totals,
        remarks=sent.remarks,
        kept=carried_over(form),
    )


@router.post("/uploads/{kind}/confirm")
def confirm(sent: Sent, guide: Guide, access: Access, kind: Id) -> Response:
    form, kind = sent.form, _among(CONFIRMED_KINDS, kind)

    def work() -> Done:
        with TemporaryDirectory() as folder:
            done = sent.record(kind, access.held_file(form.who, form.text("held"), Path(folder)))
        access.drop_file(form.who, form.text("held"))
        return done

    return form.act(work, lambda: upload_page(form.visit, guide, kind))


@contextmanager
def saved_file(form: Form) -> Iterator[Path]:
    sent = form.upload
    if sent is None or not sent.filename:
        raise Invalid("file", "choose a file")
    with TemporaryDirectory() as folder:
        path = Path(folder, _plain_name(sent.filename))
        sent.file.seek(0)
        with path.open("wb") as copy:
            shutil.copyfileobj(sent.file, copy)
        yield path


def _among(known: tuple[str, ...], kind: str) -> str:
    if kind not in known:
        raise NotFound("there is no kind of file called {kind}", code="unknown_file_kind", kind=kind)
    return kind


def _plain_name(filename: str) -> str:
    """Messages and the audit log name the file, so it keeps its name as far as that is only a name."""
    name = "".join(filter(str.isprintable, PureWindowsPath(filename).name))
    return name[-MAX_NAME_LENGTH:].lstrip(".") or "upload"
