"""A form acts once however often it is sent, and comes back as it was typed if it is refused."""

import hmac
import json
import re
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import cached_property
from hashlib import file_digest, sha256
from typing import Annotated, Any, NamedTuple, TypeVar
from urllib.parse import parse_qsl, urlencode

from fastapi import Depends, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException

from settlement.application.access.service import AccessService
from settlement.application.errors import BadFile, Unavailable
from settlement.domain.access import Principal
from settlement.domain.errors import Forbidden, Invalid, Phrase, Refusal
from settlement.domain.fields import check_text
from settlement.domain.money import Money, decimals_of
from settlement.entrypoints.api.dependencies import Access
from settlement.entrypoints.api.problems import status_of
from settlement.entrypoints.console.links import own_page, with_query
from settlement.entrypoints.console.visit import RefusedForm, Visit, redirect, visit_for
from settlement.entrypoints.remedies import message_of

MAX_FIELDS = 24
MAX_KEPT_BYTES = 64 * 1024
NEVER_KEPT = re.compile("token|once|code|.*password.*")

C = TypeVar("C", bound=str)
Method = Callable[..., object]
Note = tuple[str, Mapping[str, object]]


def note(text: str, /, **values: object) -> Note:
    """It is put into the reader's language when it is shown."""
    return text, values


class Done(NamedTuple):
    location: str
    notes: Sequence[Note]
    worrying: bool = False


class Form:
    def __init__(
        self, visit: Visit, data: FormData, access: AccessService, method: Method | None = None
    ) -> None:
        self._access = access
        self._method = method
        self.visit = visit
        self.typed = {name: value for name, value in data.items() if isinstance(value, str)}
        self.upload = file if isinstance(file := data.get("file"), UploadFile) else None
        visit.form_page = own_page(self.typed.get("page", ""))

    @property
    def who(self) -> Principal:
        return self.visit.who

    @property
    def sent_to(self) -> str:
        url = self.visit.request.url
        return f"{url.path}?{url.query}".removesuffix("?")

    def check_genuine(self) -> None:
        if not _has_token(self.visit, self.typed):
            raise Forbidden(
                "this form is out of date, or came from another site; open the page again",
                code="form_not_genuine",
            )

    def optional(self, field: str) -> str:
        value = self.typed.get(field, "").strip()
        check_text(field, value)
        return value

    def text(self, field: str) -> str:
        if value := self.optional(field):
            return value
        raise Invalid(field, "must not be empty")

    def ticked(self, field: str) -> bool:
        return field in self.typed

    def choice(self, field: str, choices: Iterable[C]) -> C:
        for choice in choices:
            if choice == self.optional(field):
                return choice
        raise Invalid(field, "choose one from the list")

    def day(self, field: str) -> date:
        text = self.text(field)
        try:
            return date.fromisoformat(text)
        except ValueError:
            raise Invalid(field, "must be a date, such as 2026-03-31") from None

    def optional_day(self, field: str) -> date | None:
        return self.day(field) if self.optional(field) else None

    def money(self, field: str, currency: str) -> Money:
        text, decimals = self.text(field), decimals_of(currency)
        # With more decimals than the currency has, "1.000" could be meant as a thousand.
        fraction = rf"(\.[0-9]{{1,{decimals}}})?" if decimals else ""
        if not re.fullmatch(rf"([0-9]+|[1-9][0-9]{{0,2}}(,[0-9]{{3}})+){fraction}", text):
            raise Invalid(
                field, "must be an amount, such as {example:,}", example=Money(1_234_500, currency).major
            )
        return Money.from_major(Decimal(text.replace(",", "")), currency, field)

    def act(
        self,
        work: Callable[[], Done],
        again: Callable[[], Response],
        then: Callable[[], Response] | None = None,
    ) -> Response:
        """Do `work` once, and go where it says, or answer with `then`. `again` draws the form's own page."""
        confirmed = False

        def confirm_and_work() -> dict[str, Any]:
            nonlocal confirmed
            if self._method:
                self._access.confirm(self.who, self._method, self.optional("code"))
            confirmed = True
            return work()._asdict()

        try:
            location = self._access.submit_once(self.who, self.digest, confirm_and_work)["location"]
        except Refusal as refusal:
            if refusal.code == "code_needed" and "code" not in self.typed:
                return self._ask_for_code()
            asked = not confirmed and self.ticked("code_asked")
            return self.refused(refusal, self._ask_for_code if asked else again)
        except Unavailable as outage:
            return self.refused(outage, again)
        return then() if then else redirect(with_query(location, done=self.digest.hex()))

    def _ask_for_code(self) -> Response:
        """A page that sends this form again, with the code. So no form needs a field of its own for it."""
        return self.visit.page("confirm", action=self.sent_to, typed=self.typed | {"code_asked": "true"})

    def refused(self, error: Refusal | Unavailable, again: Callable[[], Response]) -> Response:
        failure = RefusedForm(self.typed.get("action", ""), self.typed, None, message_of(error))
        if isinstance(error, Invalid):
            failure = failure._replace(field=error.field, message=error.reason)
        elif isinstance(error, BadFile):
            message = Phrase("it was refused, and nothing from it is recorded")
            failure = failure._replace(field="file", message=message, problems=error.problems)
        self.visit.failure = failure
        response = again()
        if not isinstance(response, RedirectResponse):
            response.status_code = status_for(error)
        return response

    @cached_property
    def digest(self) -> bytes:
        """Of all that was sent, which includes a random number that is new each time a form is drawn."""
        sent = [str(self.visit.request.url), self.typed]
        if self.upload:
            sent.append(file_digest(self.upload.file, "sha256").hexdigest())  # type: ignore[call-overload]
            self.upload.file.seek(0)
        return sha256(json.dumps(sent).encode()).digest()


def status_for(error: Exception) -> int:
    match error:
        case Refusal():
            return 429 if error.code == "too_many_attempts" else status_of(error)
        case RequestValidationError():
            return 422
        case HTTPException():
            return error.status_code
        case Unavailable():
            return 503
    return 500


def _has_token(visit: Visit, typed: Mapping[str, str]) -> bool:
    from_here = visit.request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    given = typed.get("token", "").encode(errors="replace")
    return bool(from_here and visit.secret and hmac.compare_digest(given, visit.token.encode()))


async def unsent_form(visit: Visit) -> str | None:
    """What was typed into a form of ours whose session has ended. Nothing large is read, and no file."""
    headers = visit.request.headers
    length = headers.get("content-length", "")
    is_small = re.fullmatch("[0-9]{1,9}", length) and int(length) <= MAX_KEPT_BYTES
    if not (is_small and headers.get("content-type", "").startswith("application/x-www-form-urlencoded")):
        return None
    typed = dict(parse_qsl((await visit.request.body()).decode(errors="replace"), keep_blank_values=True))
    # After a sign-out the cookie is gone, and only the browser can say where the form was.
    if not (_has_token(visit, typed) or headers.get("sec-fetch-site") == "same-origin"):
        return None
    visit.form_page = own_page(typed.get("page", ""))
    return urlencode({name: value for name, value in typed.items() if not NEVER_KEPT.fullmatch(name)})


def form_for(method: Method, files: int = 0, fields: int = MAX_FIELDS) -> Any:
    """A genuine form, from a person whom the service's method would let in. Every action takes one."""

    async def read(visit: Annotated[Visit, visit_for(method)], access: Access) -> AsyncIterator[Form]:
        """The body is read only now, so nothing is spooled for a stranger or for the wrong role."""
        async with visit.request.form(max_files=files, max_fields=fields) as data:
            form = Form(visit, data, access, method)
            form.check_genuine()
            yield form

    return Depends(read)
