"""Fetching statements and reports, and uploading them: late, twice, overlapping, and with gaps."""

from datetime import datetime, time, timedelta
from functools import partial

from tests.simulation.months import statements
from tests.simulation.months.product import SEOUL, START, Refused

DAY = timedelta(days=1)
TOO_FEW_SYLLABLES = 5  # in CP949, the bytes of a word or two are Japanese or Chinese as well


class Paperwork:
    def __init__(self, month):
        self.month, self.random, self.product = month, month.random, month.product
        self.bank, self.gateway, self.auditor = month.bank, month.gateway, month.auditor
        self.statements_to = self.reports_to = START.date() - DAY
        self._fetched = set()

    @property
    def yesterday(self):
        return self.month.now.date() - DAY

    def start_again(self):
        self._fetched.clear()
        self.fetch_all_reports()
        self.fetch_all_statements()

    def fetch_statement(self):
        first, chance = self.statements_to + DAY, self.random.random()
        if chance < 0.25:
            first = max(first - self.random.randint(1, 6) * DAY, START.date())
            self.month.note("statement: overlapping")
        elif chance < 0.35 and START.date() < first < self.yesterday:
            first += DAY
            self.month.note("statement: after a gap")
        formats = statements.FORMATS if self.random.random() < 0.5 else statements.TABLES
        name, today_too = self.random.choice(list(formats)), self.random.random() < 0.3
        last = self.month.now.date() if today_too and name not in statements.DATED else self.yesterday
        self._upload_statement(first, last, name, lose_a_row=self.random.random() < 0.08)
        if self.random.random() < 0.2:
            self.month.note("statement: again in another format")
            self._upload_statement(first, self.yesterday, self.random.choice(list(statements.FORMATS)))
        self.statements_to = self.yesterday

    def fetch_all_statements(self):
        """With today's lines, which only an export has."""
        if self._is_repeat("statements", len(self.bank.lines(self.month.now))):
            return
        self._upload_statement(START.date(), self.yesterday, self.random.choice(list(statements.DATED)))
        self._upload_statement(
            self.yesterday, self.yesterday + DAY, self.random.choice(list(statements.TABLES))
        )
        self.statements_to = self.yesterday

    def fetch_report(self):
        first, chance = self.reports_to + DAY, self.random.random()
        if chance < 0.3:
            first = max(first - self.random.randint(1, 6) * DAY, START.date())
            self.month.note("report: overlapping")
        elif chance < 0.4 and START.date() < first < self.yesterday:
            first += DAY
            self.month.note("report: after a gap")
        self._upload_report(first)

    def fetch_all_reports(self):
        if not self._is_repeat("reports"):
            self._upload_report(START.date())

    def _is_repeat(self, *what):
        repeat = (self.yesterday, what) in self._fetched
        self._fetched.add((self.yesterday, what))
        return repeat

    def _upload_statement(self, first, last, name, lose_a_row=False):
        start, end = datetime.combine(first, time.min, SEOUL), datetime.combine(last, time.max, SEOUL)
        lines = [line for line in self.bank.lines(min(end, self.month.now)) if line.at >= start]
        if first > last or not (lines or name in statements.DATED):
            return None
        extract = statements.extract(first, last, self.bank.balance(start), lines)
        whole = not (lose_a_row and len(lines) > 2 and name in statements.TABLES)
        if not whole:
            del extract.rows[self.random.randrange(1, len(lines) - 1)]
            self.month.note("statement: a row lost")
        self.month.note(f"statement: {name}", f"{first} to {last}", *(row[0] for row in extract.rows))
        # Amounts that are all above zero do not show that they are signed.
        options = {"column": "direction="} if name == "signed" else {}
        file = statements.FORMATS[name](extract, self.random)
        try:
            self._import_statement(file, **options)
        except Refused as refusal:
            if not str(refusal).startswith("account:"):
                raise
            self.month.note("statement: its account is asked for")
            if wrong := self.month.mistakes.on_paper:
                self.month.mistakes.undo(wrong)
                return self._upload_statement(first, last, name)
            self._import_statement(file, account="main", **options)
        if name not in statements.WITHOUT_BALANCES:
            self.auditor.saw_statement([line for line, _ in extract.rows], start)
        return None

    def _import_statement(self, file, **options):
        try:
            self.product.upload("ann", "/bank-statements", file, **options)
        except Refused as refusal:
            if "name its encoding" not in str(refusal) or len(_syllables(file)) > TOO_FEW_SYLLABLES:
                raise
            self.month.note("statement: its encoding is asked for")
            self.product.upload("ann", "/bank-statements", file, encoding="cp949", **options)

    def _upload_report(self, first):
        last, self.reports_to = self.yesterday, self.yesterday
        if report := self.gateway.report(self.gateway.between(first, last)):
            self.month.note(f"report: {report[0]}", f"{first} to {last}")
            upload = partial(
                self.product.upload, "ann", "/gateway-reports", report[1], to=last, **{"from": first}
            )
            try:
                upload()
            except Refused:  # another merchant's report may have taken the account
                self.month.mistakes.undo(self.month.mistakes.on_paper)
                upload()
            self.auditor.gateway_days.update(first + n * DAY for n in range((last - first).days + 1))


def _syllables(file):
    return {character for character in file.decode("cp949") if not character.isascii()}
