"""What a page's template calls to say things in the reader's language."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from settlement.application.ports.translations import Homonym
from settlement.domain.errors import Phrase
from settlement.domain.money import Money
from settlement.domain.payouts.sellers import BankAccount, masked
from settlement.domain.secrecy import without_resident_number
from settlement.entrypoints.console.names import NAMES
from settlement.entrypoints.remedies import for_console
from settlement.entrypoints.wording import Wording, figure


@dataclass(frozen=True)
class Words(Wording):
    zone: ZoneInfo

    day = Wording.long_day
    month = Wording.month_name

    def for_templates(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in dir(Words) if not name.startswith("_")}

    def t(self, text: str, /, **values: object) -> str:
        return self.say(Phrase(text)).format_map(
            {name: f"{value:,}" if type(value) is int else value for name, value in values.items()}
        )

    def name(self, group: str, value: object) -> str:
        return self._named(NAMES[group], str(value))

    def choices(self, group: str, only: Iterable[str] | None = None) -> list[tuple[str, str]]:
        return [(value, self.name(group, value)) for value in (NAMES[group] if only is None else only)]

    def actor_name(self, name: str) -> str:
        """In Korean, our own workers go by words. A person or a key keeps its name."""
        if self.language == "en":
            return name
        worker, _, which = name.partition(":")
        return self.name("consumer", which) if worker == "consumer" else self.name("worker", name)

    def told(self, message: str) -> str:
        """A use case's own message, with the console's remedy."""
        said = self.say(for_console(message))
        starts_with_word = self.language == "en" and said.partition(" ")[0].isalpha()
        return said[:1].upper() + said[1:] if starts_with_word else said

    def figure(self, amount: int, currency: str) -> str:
        return figure(Money(int(amount), currency).major)

    def money(self, amount: int, currency: str) -> str:
        if (self.language, currency) == ("ko", "KRW"):
            return f"{self.figure(amount, currency)}원"
        return f"{self.figure(amount, currency)}\N{NO-BREAK SPACE}{currency}"

    def account_text(self, account: BankAccount) -> str:
        return f"{account.bank_code} {masked(account.number)[-8:].replace('*', '•')} {account.holder}"

    def tax_number(self, number: str) -> str:
        return without_resident_number(number)

    def time(self, instant: datetime) -> str:
        local = instant.astimezone(self.zone)
        return self._at(self.long_day(local), local)

    def short_time(self, instant: datetime) -> str:
        local = instant.astimezone(self.zone)
        return self._at(self.short_day(local), local)

    def _at(self, day: str, local: datetime) -> str:
        return self.say(Homonym("date", "{day}, {time}", day=day, time=f"{local:%H:%M}"))
