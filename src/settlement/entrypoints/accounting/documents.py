"""A statement as a page, and an explanation as JSON."""

from collections.abc import Sequence
from fractions import Fraction
from typing import IO, Any

from settlement.application.accounting.explaining.shape import BookedEntry, Explanation, Step
from settlement.application.accounting.statements import Statement
from settlement.application.accounting.wording import Language
from settlement.application.accounting.wording.explanations import event_name, label, working
from settlement.application.accounting.wording.ledger import account_name, kind_name
from settlement.domain.contracts import percent
from settlement.domain.money import Money
from settlement.entrypoints.container import Container
from settlement.entrypoints.container.accounting import statement_page


def write_statement_page(
    out: IO[bytes], app: Container, statements: Sequence[Statement], language: Language
) -> None:
    for piece in statement_page(statements, language, app.accounting_settings().company_name, app.clock()):
        out.write(piece.encode())


def explanation_fields(explanation: Explanation, language: Language) -> dict[str, Any]:
    """Only `label` and `working` depend on the language."""
    return explanation._asdict() | {
        "sections": [
            section._asdict()
            | {
                "label": label(section.kind, language),
                "steps": [_step_fields(step, language) for step in section.steps],
                "dates": [_step_fields(step, language) for step in section.dates],
            }
            for section in explanation.sections
        ],
        "entries": [_entry_fields(entry, language) for entry in explanation.entries],
        "events": [e._asdict() | {"label": event_name(e.type, language)} for e in explanation.events],
        "items": [item._asdict() | {"label": kind_name(item.kind, language)} for item in explanation.items],
    }


def _step_fields(step: Step, language: Language) -> dict[str, Any]:
    return step._asdict() | {
        "value": _plain(step.value),
        "inputs": {name: _plain(value) for name, value in step.inputs.items()},
        "label": label(step.name, language),
        "working": working(step, language),
    }


def _entry_fields(entry: BookedEntry, language: Language) -> dict[str, Any]:
    postings = [
        p._asdict() | {"seller_id": p.seller_id or None, "label": account_name(p.account, language)}
        for p in entry.postings
    ]
    worded = {"period": f"{entry.period:%Y-%m}", "label": kind_name(entry.kind, language)}
    return entry._asdict() | worded | {"postings": postings}


def _plain(value: object) -> object:
    match value:
        case Money():
            return value.amount
        case Fraction():
            return percent(value)
        case list():
            return [_plain(item) for item in value]
    return value
