"""Korean, from the gettext catalogue `ko.po`. `make translations` brings its English up to date."""

import re
from collections.abc import Mapping
from enum import StrEnum
from functools import cache
from pathlib import Path

from settlement.application.ports.translations import Homonym, Language
from settlement.domain.errors import Phrase
from settlement.domain.money import Money

CATALOGUE = Path(__file__).with_name("ko.po")
_LONGEST_RECOGNISED = 1000
_BLANK = re.compile(r"\{(\w+)[^}]*\}")
_JOINED = "{first}: {rest}", "{first}; {rest}"
# Places in files and orders, as they are stored. They have too few words to be known without their shape.
_PLACES = {
    r"order (?P<order>\S+), seller (?P<seller>\S+), line (?P<line>\S+)": Homonym(
        "place", "order {order}, seller {seller}, line {line}"
    ),
    r"seller (?P<seller>[^,]+), line (?P<line>\S+)": Homonym("place", "seller {seller}, line {line}"),
    r"(?P<file>[^:]+\.\w+|\w+ \S+ to [\d-]{10}|upload), line (?P<line>\d+)": Homonym(
        "place", "{file}, line {line}"
    ),
    r"(?P<gateway>\w+) (?P<first>[\d-]{10}) to (?P<last>[\d-]{10})": Homonym(
        "place", "{gateway} {first} to {last}"
    ),
}


class GettextTranslations:
    def say(self, text: str, language: Language) -> str:
        if language == "en":
            return str(text)
        return _translated(text) if isinstance(text, Phrase) else _recognised(text)


@cache
def _korean() -> Mapping[tuple[str | None, str], str]:
    from babel.messages.pofile import read_po  # slow to import, and English never needs it

    with CATALOGUE.open("rb") as file:
        return {(m.context, str(m.id)): str(m.string) for m in read_po(file) if m.id and m.string}


def _translated(phrase: Phrase) -> str:
    context = phrase.context if isinstance(phrase, Homonym) else None
    template = _korean().get((context, phrase.template), phrase.template)
    if not phrase.params:
        return template
    return template.format_map({name: _parameter(value) for name, value in phrase.params.items()})


def _parameter(value: object) -> object:
    """A plain string is somebody's own text, and stays as it is."""
    match value:
        case Phrase():
            return _translated(value)
        case StrEnum():
            return _korean().get((None, value.lower()), value)
        case Money(currency="KRW"):
            return f"{value.major:,}원"
    return value


def _recognised(text: str, depth: int = 3) -> str:
    """Text that was stored as English, read by the templates that leave the least of it in English."""
    if not depth or " " not in text or len(text) > _LONGEST_RECOGNISED:  # one word is an id or a name
        return text
    for shape, place in _PLACES.items():
        if found := re.fullmatch(shape, text):
            return _translated(place).format_map(
                {k: _recognised(v, depth - 1) for k, v in found.groupdict().items()}
            )
    readings = [text]
    for pattern, korean in _sentences():
        if found := pattern.fullmatch(text):
            values = {name: _recognised(value, depth - 1) for name, value in found.groupdict().items()}
            readings.append(_BLANK.sub(r"{\1}", korean).format_map(values))
    return min(readings, key=lambda reading: len(re.findall("[A-Za-z]", reading)))


@cache
def _sentences() -> list[tuple[re.Pattern[str], str]]:
    """A word or two beside a blank would be found in what people write, too, so those are left out."""
    telling = {
        english: korean
        for (context, english), korean in _korean().items()
        if not context and len(re.findall("[A-Za-z]+", _BLANK.sub("", english))) > 2 * ("{" in english)
    }
    return [
        (_pattern(english), korean)
        for english, korean in [*telling.items(), *zip(_JOINED, _JOINED, strict=True)]
    ]


def _pattern(template: str) -> re.Pattern[str]:
    """Each blank takes the least that it can and never gives it up, so no text makes the match slow."""
    pieces = _BLANK.split(template)
    pattern = re.escape(pieces[0])
    for at in range(1, len(pieces), 2):
        name = "?:" if pieces[at] in pieces[1:at:2] else f"?P<{pieces[at]}>"
        pattern += f"(?>({name}.*?){re.escape(pieces[at + 1])}{'$' * (at == len(pieces) - 2)})"
    return re.compile(pattern, re.DOTALL)
