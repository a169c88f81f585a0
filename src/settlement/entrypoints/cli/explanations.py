"""An explanation as text for a terminal."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from settlement.application.accounting.views import BookedEntry, Explanation, Section
from settlement.domain.accounting.explanations import CalculationStep
from settlement.domain.accounting.month_end_steps import month_end_steps
from settlement.domain.money import Money
from settlement.domain.settling.month_end import MonthEndFee
from settlement.entrypoints.cli.output import printable
from settlement.entrypoints.wording import Wording


def print_explanation(explanation: Explanation, wording: Wording) -> None:
    print(printable(f"{wording.label(explanation.kind)} {explanation.id}"))
    for section in explanation.sections:
        steps = _step_rows([*section.steps, *section.dates], wording)
        if section.kind == "contract":
            steps = [(name, "", ": ".join(filter(None, said))) for name, *said in steps]
        _print_block(_title(section, wording), steps, right=(1,))
    items = [
        (str(i.due_on), wording.label(i.kind), wording.shown(Money(i.amount, i.currency)), i.source_key)
        for i in explanation.items
    ]
    _print_block(wording.label("items"), items, right=(2,))
    if explanation.items_left_out:
        print(f"  {wording.label('more_items')}: {explanation.items_left_out:,}")
    if explanation.entries:
        header = "", "", wording.label("debit"), wording.label("credit"), ""
        postings = [row for entry in explanation.entries for row in _posting_rows(entry, wording)]
        _print_block(wording.label("postings"), [header, *postings], right=(2, 3))
    events = [
        (f"{e.at:%Y-%m-%d %H:%M:%S}", wording.event_name(e.type), e.subject, e.actor or "", e.detail or "")
        for e in explanation.events
    ]
    _print_block(wording.label("events"), events)


def print_month_end_fees(rows: Sequence[MonthEndFee], wording: Wording) -> None:
    for row in rows:
        title = f"{wording.fee_name(row.charge.name)} · {wording.month_name(row.of.month)}"
        _print_block(title, _step_rows(month_end_steps(row), wording), right=(1,))


def _step_rows(steps: Iterable[CalculationStep], wording: Wording) -> list[tuple[str, str, str]]:
    return [(wording.label(s.name, s.fee_name), wording.shown(s.value), wording.working(s)) for s in steps]


def _title(section: Section, wording: Wording) -> str:
    what = " ".join(filter(None, [wording.label(section.kind), section.reference]))
    line = section.line_id and f"{wording.label('line')} {section.line_id}"
    seller = f"{wording.label('seller')} {section.seller_id}"
    return " · ".join(filter(None, [what, seller, line, section.currency]))


def _posting_rows(entry: BookedEntry, wording: Wording) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for account, amount, seller_id, _, fee_name in entry.postings:
        figure = wording.shown(Money(abs(amount), entry.currency))
        sides = (figure, "") if amount > 0 else ("", figure)
        heading = "" if rows else f"{entry.occurred_on} {wording.label(entry.kind)}"
        rows.append((heading, wording.account_name(account, fee_name), *sides, seller_id))
    return rows


def _print_block(title: str, rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> None:
    if not rows:
        return
    print("\n" + printable(title))
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = []
        for position, (cell, width) in enumerate(zip(row, widths, strict=True)):
            padding = " " * (width - cell_len(cell))
            if width:
                cells.append(padding + cell if position in right else cell + padding)
        print("  " + "  ".join(cells).rstrip())
