"""The model bank's statements, in every format that the product reads."""

import io
from datetime import date
from functools import partial
from itertools import accumulate
from typing import NamedTuple
from xml.sax.saxutils import escape

import xlsxwriter

ACCOUNT = "900800700600"
TIMES = ["%Y.%m.%d %H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%d"]


class Extract(NamedTuple):
    """The lines of some days, each with the balance after it."""

    first: date
    last: date
    opening: int
    rows: list
    account: str = ACCOUNT

    @property
    def closing(self):
        return self.rows[-1][1] if self.rows else self.opening


def extract(first, last, opening, lines):
    balances = list(accumulate((line.amount for line in lines), initial=opening))[1:]
    return Extract(first, last, opening, list(zip(lines, balances, strict=True)))


def in_and_out(extract, random):
    time = random.choice(TIMES)
    rows = [
        [f"{line.at:{time}}", line.text, max(line.amount, 0), max(-line.amount, 0), balance]
        for line, balance in extract.rows
    ]
    return _table(["거래일시", "적요", "입금액", "출금액", "잔액"], rows, random)


def with_direction(extract, random, balances=True):
    time, heading = random.choice(TIMES), random.choice(["거래구분", "구분", "입출금구분"])
    rows = [
        [f"{line.at:{time}}", "입금" if line.amount > 0 else "출금", abs(line.amount), line.text, balance]
        for line, balance in extract.rows
    ]
    width = 5 if balances else 4
    header = ["거래일시", heading, "거래금액", "적요", "잔액"]
    return _table(header[:width], [row[:width] for row in rows], random)


def signed(extract, random):
    rows = [[line.at.isoformat(), line.text, line.amount, balance, "KRW"] for line, balance in extract.rows]
    return _table(["date", "description", "amount", "balance", "currency"], rows, random)


def mt940(extract, random):
    def balance(amount, day):
        return f"{'D' if amount < 0 else 'C'}{day:%y%m%d}KRW{abs(amount)},"

    fields = [
        ":20:MODEL",
        f":25:{extract.account}",
        ":28C:1",
        f":60F:{balance(extract.opening, extract.first)}",
    ]
    for line, _ in extract.rows:
        mark = "C" if line.amount > 0 else "D"
        fields += [f":61:{line.at:%y%m%d%m%d}{mark}{abs(line.amount)},NTRFNONREF", f":86:{line.text}"]
    return "\r\n".join([*fields, f":62F:{balance(extract.closing, extract.last)}", "-"]).encode()


def camt053(extract, random):
    def money(amount):
        return f'<Amt Ccy="KRW">{abs(amount)}</Amt><CdtDbtInd>{"DBIT" if amount < 0 else "CRDT"}</CdtDbtInd>'

    balances = "".join(
        f"<Bal><Tp><CdOrPrtry><Cd>{code}</Cd></CdOrPrtry></Tp>{money(amount)}<Dt><Dt>{day}</Dt></Dt></Bal>"
        for code, amount, day in [
            ("OPBD", extract.opening, extract.first),
            ("CLBD", extract.closing, extract.last),
        ]
    )
    entries = "".join(
        f"<Ntry>{money(line.amount)}<Sts>BOOK</Sts><BookgDt><Dt>{line.at.date()}</Dt></BookgDt>"
        f"<AcctSvcrRef>{line.at:%m%d%H%M%S}</AcctSvcrRef><AddtlNtryInf>{escape(line.text)}</AddtlNtryInf></Ntry>"
        for line, _ in extract.rows
    )
    return (
        '<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.02"><BkToCstmrStmt><Stmt>'
        f"<Acct><Id><Othr><Id>{extract.account}</Id></Othr></Id></Acct>{balances}{entries}"
        "</Stmt></BkToCstmrStmt></Document>"
    ).encode()


def _table(header, rows, random):
    rows = [header, *(rows[::-1] if random.random() < 0.3 else rows)]
    saved_as = random.choice(["utf-8", "utf-8-sig", "cp949", "utf-16", "xlsx"])
    if saved_as == "xlsx":
        file = io.BytesIO()
        with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        return file.getvalue()
    separator = "\t" if saved_as == "utf-16" else ","
    return "".join(separator.join(map(str, row)) + "\r\n" for row in rows).encode(saved_as)


# Only these two can say that nothing happened on a day.
DATED = {"mt940": mt940, "camt.053": camt053}
TABLES = {"in and out": in_and_out, "with direction": with_direction, "signed": signed}
WITHOUT_BALANCES = {"without balances": partial(with_direction, balances=False)}
FORMATS = DATED | TABLES | WITHOUT_BALANCES
