"""Why a request is refused, and the phrases in which the product tells a person so."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Self

UNUSUAL = "unusual"  # the code of a refusal that is a question: the person may say that they mean it


class Phrase(str):
    """English text that keeps its template and parameters, so that it can be said in another language.

    The template is a literal, which Babel extracts. A parameter may be a phrase or a refusal itself.
    A phrase that names a trouble may have a code, by which each door finds its remedy.
    """

    template: str
    params: Mapping[str, object]
    code: str | None

    def __new__(cls, template: str, /, *, code: str | None = None, **params: object) -> Self:
        params = {name: v.message if isinstance(v, Refusal) else v for name, v in params.items()}
        phrase = super().__new__(cls, template.format_map(params) if params else template)
        phrase.template, phrase.params, phrase.code = template, params, code
        return phrase


def joined(separator: str, parts: Iterable[object]) -> Phrase:
    """`separator.join(parts)`, which leaves each part a phrase."""
    params = {f"part{n}": part for n, part in enumerate(parts)}
    return Phrase(separator.join(f"{{{name}}}" for name in params), code=None, **params)


def some_of(names: Sequence[object], most: int = 20) -> str:
    return ", ".join([*map(str, names[:most]), *["…"] * (len(names) > most)])


def either(choices: Iterable[object]) -> object:
    return reduce(lambda first, second: Phrase("{first} or {second}", first=first, second=second), choices)


class Refusal(ValueError):
    """Final: sending the same thing again cannot help.

    It says what is wrong and names no command, flag or page. Each door adds its own remedy, by the code.
    """

    code = "refused"

    def __init__(self, reason: str, /, *, code: str | None = None, **params: object) -> None:
        if isinstance(reason, Phrase):
            code, params = code or reason.code, dict(reason.params)
            reason = reason.template
        self.code = code or self.code
        self.reason = Phrase(reason, code=self.code, **params)
        super().__init__(self.reason)

    @property
    def message(self) -> Phrase:
        """The reason, with its place if it has one."""
        return self.reason

    def __str__(self) -> str:
        return str(self.message)


class Invalid(Refusal):
    """One field is wrong, whatever the books hold."""

    code = "invalid_field"

    def __init__(self, field: str, reason: str, /, *, code: str | None = None, **params: object) -> None:
        super().__init__(reason, code=code, **params)
        self.field = field

    @property
    def message(self) -> Phrase:
        return joined(": ", (self.field, self.reason))


class Conflict(Refusal):
    """The request contradicts what is already recorded."""

    code = "conflict"


class NotFound(Refusal):
    """The request names something that is not recorded."""

    code = "not_found"


class Forbidden(Refusal):
    """This person may not do that."""

    code = "forbidden"
