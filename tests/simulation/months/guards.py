"""Each guard against paying twice, and how to take it out from outside."""

from dataclasses import replace
from unittest.mock import patch

from settlement.adapters.files.statements import history
from settlement.adapters.postgres.payouts import payouts
from settlement.application.reconciliation import bank_statements
from settlement.domain.reconciliation import bank_matching
from settlement.domain.reconciliation.bank_findings import BankFindings
from settlement.domain.reconciliation.bank_matching import Matcher
from settlement.entrypoints.container.payouts import StoredEvidence


def direction_is_certain():
    return [patch.object(history, "_directed", lambda amount, words: amount)]


def statement_balances():
    """Only a misread statement makes it matter, so the direction goes too."""
    proves = Matcher._proves

    def as_if_sound(self, line, *rest):
        return proves(self, replace(line, sound=True), *rest)

    return [*direction_is_certain(), patch.object(Matcher, "_proves", as_if_sound)]


def _returns_by_name():
    proves = Matcher._proves

    def or_by_name(self, line, transfer, *rest):
        by_name = transfer.is_return and line.says_returned and self.index.names_party(line, transfer)
        return by_name or proves(self, line, transfer, *rest)

    return patch.object(Matcher, "_proves", or_by_name)


def booked_return_claims_its_line():
    pair = Matcher._pair

    def passing_over_booked(self, lines, transfers, *rest):
        return pair(
            self,
            lines,
            [t for t in transfers if not (t.is_return and t.booked)][:1]
            if lines and lines[0].says_returned
            else transfers,
            *rest,
        )

    return [
        _returns_by_name(),
        *debited_is_not_paid_again(),
        patch.object(Matcher, "_pair", passing_over_booked),
    ]


def name_is_whole():
    def anywhere(known, text):
        return {name for name in known if name in text}

    return [_returns_by_name(), patch.object(bank_matching, "names_among", anywhere)]


def line_is_known_in_any_format():
    repeated_lines = bank_statements.repeated_lines

    def but_for_returns(statement, earlier):
        repeats = repeated_lines(statement, earlier)
        return {at: ids for at, ids in repeats.items() if "반환" not in statement.lines[at].description}

    return [_returns_by_name(), patch.object(bank_statements, "repeated_lines", but_for_returns)]


def debited_is_not_paid_again():
    return [
        patch.object(BankFindings, "debited", lambda _: []),
        patch.object(StoredEvidence, "held_by_bank", lambda *_: {}),
    ]


def unknown_debit_stops_sending():
    return [patch.object(StoredEvidence, "unexplained_debits", lambda *_: [])]


def debit_in_a_sellers_name_holds():
    return [patch.object(bank_matching.TransferIndex, "sellers_paid_by", lambda *_, **__: [])]


def references_follow_the_clock():
    return [*unknown_debit_stops_sending(), patch.object(payouts, "first_number_at", lambda _: 0)]


def orders_are_checked_before_sending():
    return [patch.object(StoredEvidence, "recheck_orders", lambda *_: None)]
