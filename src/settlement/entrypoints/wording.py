"""Figures, dates and the books' names as a reader sees them, in one language."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from fractions import Fraction

from settlement.application.ports.translations import Homonym, Language, Translations
from settlement.domain.accounting.explanations import CalculationStep
from settlement.domain.errors import Phrase
from settlement.domain.money import Money
from settlement.domain.settling.contracts import percent
from settlement.domain.settling.schedule import WEEKDAYS
from settlement.entrypoints.labels import (
    ACCOUNTS,
    CHOICES,
    EVENTS,
    FEES,
    HEADINGS,
    KINDS,
    LABELS,
    MONTHS,
    RULES,
)


def figure(major: Decimal) -> str:
    return f"{major:,f}".replace("-", "−")


@dataclass(frozen=True)
class Wording:
    translations: Translations
    language: Language

    def say(self, text: str) -> str:
        return self.translations.say(text, self.language)

    def _named(self, names: Mapping[str, Phrase], name: str) -> str:
        """One that is not listed goes by its own name."""
        return self.say(names[name]) if name in names else name

    def fee_name(self, name: str) -> str:
        return self._named(FEES, name)

    def _of_fee(self, words: str, fee_name: str | None) -> str:
        return f"{words} ({self.fee_name(fee_name)})" if fee_name else words

    def account_name(self, account: str, fee_name: str | None = None) -> str:
        return self._of_fee(self._named(ACCOUNTS, account), fee_name)

    def kind_name(self, kind: str, fee_name: str | None = None) -> str:
        return self._of_fee(self._named(KINDS, kind), fee_name)

    def event_name(self, type: str) -> str:
        return self._named(EVENTS, type)

    def label(self, name: str, fee_name: str | None = None) -> str:
        if fee_name and name == "platform_fee":
            return self.fee_name(fee_name)
        return self._of_fee(self._named(LABELS if name in LABELS else KINDS, name), fee_name)

    def statement_words(self) -> dict[str, str]:
        return {name: self.say(heading) for name, heading in HEADINGS.items()}

    def working(self, step: CalculationStep) -> str:
        """How the step's value follows from its inputs. Empty for a value that is simply given."""
        if not step.rule:
            return ""
        inputs = {name: self._input(name, value) for name, value in step.inputs.items()}
        sentence = self.say(RULES[step.rule]).format_map(inputs).strip()
        earlier = step.inputs.get("earlier")
        if isinstance(earlier, Money) and earlier.amount:
            sentence += self.say(RULES["less_earlier"]).format_map(inputs)
        return sentence

    def _input(self, name: str, value: object) -> str:
        if name in CHOICES:
            return self.say(CHOICES[name][str(value)])
        if name == "terms" and isinstance(value, list):
            return " + ".join(map(self.shown, value)).replace("+ −", "− ")
        return self.shown(value)

    def shown(self, value: object) -> str:
        match value:
            case Money():
                return figure(value.major)
            case Fraction():
                return percent(value)
            case date():
                return f"{value} ({self._input('weekday', WEEKDAYS[value.weekday()])})"
            case list():
                return ", ".join(map(self.shown, value))
        return "" if value is None else str(value)

    def short_day(self, day: date) -> str:
        return self.say(Homonym("date", "{day} {month}", day=day.day, month=MONTHS[day.month - 1]))

    def long_day(self, day: date) -> str:
        return self.say(Homonym("date", "{time} {year}", time=self.short_day(day), year=day.year))

    def month_name(self, day: date) -> str:
        return self.say(Homonym("date", "{time} {year}", time=MONTHS[day.month - 1], year=day.year))
