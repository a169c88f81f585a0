"""What to do about a refusal depends on the door. Each has its remedies here, by the refusal's code.

A remedy may use the refusal's blanks. The console's are phrases, since it speaks Korean too.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from settlement.application.ports.translations import Homonym
from settlement.domain.errors import Phrase, Refusal

# For whoever runs the server, so the same from a command and from the API.
_ON_THE_SERVER = {
    "days_in_utc": "SETTLEMENT_TIMEZONE=UTC",
    "endpoint_not_public": "for a receiver of your own, name its host in SETTLEMENT_WEBHOOK_PRIVATE_HOSTS",
    "holiday_lacking": "settlement holiday {day}",
    "holiday_missed": "settlement holiday DAY --open",
    "needs_browser": "pay in a browser, and run `settlement gateway check --token PAYMENTKEY --attempt ORDERID --amount AMOUNT`",
    "no_payment_gateway": "set SETTLEMENT_GATEWAY to toss, stripe or sandbox",
    "no_vendor_to_check": "set SETTLEMENT_GATEWAY to toss or stripe",
    "rail_moves_no_money": "on a test system, set SETTLEMENT_PAYOUT_RAIL={rail}",
    "rail_not_named": "or set SETTLEMENT_PAYOUT_RAIL",
    "verification_failed": "run `settlement verify`",
}

COMMANDS = {
    **_ON_THE_SERVER,
    "already_opened": "to put it right, use `settlement opening restate`",
    "ambiguous_amount": "say which with --decimal-mark '.' or --decimal-mark ','",
    "ambiguous_date": "say which with --date-order",
    "bank_account_new": "give --account a new name, or one of: {choices}",
    "bank_account_unnamed": "give one with --account: {choices}",
    "bank_opening_differs": "use `settlement opening load`, or `settlement opening restate bank`",
    "column_missing": "name its heading with --column {column}=HEADING",
    "column_twice": "remove one, or choose with --column {column}=HEADING",
    "contract_changes_settled": "if the old terms were wrong, use `settlement contracts correct`",
    "currency_column_missing": "name its heading with --column {column}=HEADING, or give --currency",
    "days_not_reconciled": "run `settlement reconcile`, with `--date DAY` for a day that it leaves out",
    "digit_or_decimal_comma": "for the comma, use --decimal-mark ','",
    "discrepancies_opened": "see `settlement discrepancies list`",
    "encryption_key_lacking": "give it in SETTLEMENT_ENCRYPTION_KEY, or see `settlement doctor`",
    "encryption_key_malformed": "make one with `openssl rand -hex 32`",
    "encryption_key_unset": "make one with `openssl rand -hex 32`, and keep a copy apart from the backups",
    "filing_incomplete": "mend them, or leave them out with --partial",
    "invoices_due": "run `settlement invoices issue {month}`",
    "marketplace_details_lacking": "give them with `settlement tax-details set-marketplace`",
    "gateway_account_unclear": "give --account one of: {names}; or a new name",
    "hold_not_found": "see `settlement sellers holds`",
    "line_id_needed": "name its column with --column line_id=HEADING",
    "lines_not_booked": "see `settlement bank lines`",
    "lost_transfer_gross_unknown": "use `settlement payouts give-gross {id} GROSS --rail {rail}`",
    "misspelt_column": "correct it, or pass --column {column}= to say that the file has no such column",
    "net_disagrees": "to ignore it, pass --column net=",
    "no_amount_column": "name it with --column {column}=HEADING, or a signed amount with --column amount=HEADING",
    "no_currency": "or give --currency",
    "no_direction": "name that column with --column direction=HEADING, or pass --column direction= if all of it came in",
    "no_figures": "name them with --column OURS=THEIRS",
    "no_gateway_to_pull": "set SETTLEMENT_GATEWAY",
    "no_such_bank_line": "see `settlement bank lines`",
    "not_settled": "run `settlement reconcile`, and see `settlement waiting list`",
    "not_text": "name its encoding with --encoding, such as latin-1 or cp949",
    "nothing_to_compare": "run `settlement settle` on the same orders first",
    "open_discrepancies": "see `settlement discrepancies list`",
    "open_letters": "see `settlement dead-letters list`",
    "outbox_resent": "run `settlement doctor`",
    "payment_unresolved": "see `settlement payments unresolved`",
    "person_disabled": "`settlement people add` brings them back",
    "reconciliation_findings": "see `settlement findings {run}`",
    "refund_by_type": "pass --column kind=HEADING to book it as one",
    "refund_not_settled": "see `settlement waiting list`",
    "refund_paid_elsewhere": "leave out --paid-elsewhere",
    "row_amends": "use `settlement amend`",
    "sale_differs": "if the recorded figures are wrong, use `settlement amend`",
    "refund_differs": "if the recorded figures are wrong, use `settlement amend`",
    "second_person_needed": "they need a key of their own, in SETTLEMENT_API_KEY",
    "settled_meanwhile": "retry the letter to clear it, or discard it with --reverse to undo the settlement",
    "several_sheets": "choose with --sheet",
    "stock_count_may_repeat": "if it is a new count, give it a --count-id",
    "unknown_column": "ours comes first in --column OURS=THEIRS",
    "unknown_direction": "if the amounts have signs, pass --column direction=",
    "unknown_encoding": "check --encoding",
    "unknown_file_currency": "check --currency",
    "unknown_line_kind": "list it in a --mapping file",
    "unknown_zone": "add it to [zones] in a --mapping file",
    "whose_discount": "rename it, or pass --column seller_discount=HEADING or --column platform_discount=HEADING",
    "wrong_date_order": "check --date-order {order}",
    "wrong_decimal_mark": "check --decimal-mark",
}

API = {
    **_ON_THE_SERVER,
    "filing_incomplete": "mend them, or leave them out with partial",
    "invoices_due": "use POST /v1/periods/{month}/invoices",
    "marketplace_details_lacking": "give them with PUT /v1/tax-details/marketplace",
    "row_amends": "use POST /v1/amendments/file",
    "already_opened": "to put it right, use POST /v1/opening-balances/restate",
    "ambiguous_amount": "say which with decimal_mark",
    "ambiguous_date": "say which with date_order",
    "bank_account_new": "give the parameter account a new name, or one of: {choices}",
    "bank_account_unnamed": "give one as the parameter account: {choices}",
    "column_missing": "name its heading with column={column}=HEADING",
    "column_twice": "remove one, or choose with column={column}=HEADING",
    "contract_changes_settled": "if the old terms were wrong, use POST /v1/contracts/corrections/file",
    "currency_column_missing": "name its heading with column={column}=HEADING, or give currency=",
    "days_not_reconciled": "run a reconciliation that covers those days",
    "digit_or_decimal_comma": "for the comma, use decimal_mark=,",
    "gateway_account_unclear": "give the parameter account one of: {names}; or a new name",
    "line_id_needed": "name its column with column=line_id=HEADING",
    "lost_transfer_gross_unknown": "use POST /v1/payouts/{id}/gross",
    "misspelt_column": "correct it, or pass column={column}= to say that the file has no such column",
    "net_disagrees": "to ignore it, pass the parameter column=net=",
    "no_amount_column": "name it with the parameter column={column}=HEADING, or a signed amount with the parameter column=amount=HEADING",
    "no_currency": "or give currency=",
    "no_direction": "name that column with the parameter column=direction=HEADING, or pass the parameter column=direction= if all of it came in",
    "no_figures": "name them with the parameter column=OURS=THEIRS",
    "not_settled": "run a reconciliation, and see GET /v1/waiting",
    "not_text": "name its encoding with encoding=, such as latin-1 or cp949",
    "nothing_to_compare": "send the same orders first",
    "open_discrepancies": "see GET /v1/discrepancies",
    "open_letters": "see GET /v1/dead-letters",
    "refund_by_type": "pass column=kind=HEADING to book it as one",
    "refund_paid_elsewhere": "leave out paid_elsewhere",
    "second_person_needed": "they need a key of their own",
    "settled_meanwhile": "retry the letter to clear it, or discard it with `reverse` to undo the settlement",
    "several_sheets": "choose with sheet=NAME",
    "stock_count_may_repeat": "if it is a new count, send a count_id",
    "unknown_column": "ours comes first in column=OURS=THEIRS",
    "unknown_direction": "if the amounts have signs, pass the parameter column=direction=",
    "unknown_line_kind": "list it in a mapping file, which the command takes",
    "unknown_zone": "add it to [zones] in a mapping file, which the command takes",
    "whose_discount": "rename it, or pass column=seller_discount=HEADING or column=platform_discount=HEADING",
    "wrong_date_order": "check date_order",
    "wrong_decimal_mark": "check decimal_mark",
}

CONSOLE = {
    "marketplace_details_lacking": Phrase("give them under “Our own tax details”"),
    "row_amends": Phrase("upload it as an amendment of orders"),
    "already_opened": Phrase("to put it right, restate the opening balance"),
    "ambiguous_amount": Phrase("say which under “Numbers look like”"),
    "ambiguous_date": Phrase("say which under “Dates look like”"),
    "bank_account_new": Phrase("give the account a new name, or one of: {choices}"),
    "bank_account_unnamed": Phrase("give one of: {choices}"),
    "column_missing": Phrase("type {column}=HEADING under “Columns with other names”"),
    "column_twice": Phrase("remove one, or type {column}=HEADING under “Columns with other names”"),
    "contract_changes_settled": Phrase("if the old terms were wrong, upload the file as a correction"),
    "currency_column_missing": Phrase(
        "type {column}=HEADING under “Columns with other names”, or give a currency"
    ),
    "days_not_reconciled": Phrase("run a reconciliation for those days"),
    "digit_or_decimal_comma": Phrase("for the comma, choose it under “Numbers look like”"),
    "gateway_account_unclear": Phrase("give the account as one of: {names}; or a new name"),
    "lost_transfer_gross_unknown": Phrase("give it below"),
    "misspelt_column": Phrase(
        "correct it, or type {column}= under “Columns with other names” if the file has no such column"
    ),
    "needs_browser": Phrase("pay in a browser, and check that payment below"),
    "net_disagrees": Phrase("to ignore it, type net= under “Columns with other names”"),
    "no_amount_column": Phrase(
        "type {column}=HEADING under “Columns with other names”, or amount=HEADING for a signed amount"
    ),
    "no_currency": Phrase("or give a currency"),
    "no_direction": Phrase(
        "type direction=HEADING under “Columns with other names”, or direction= if all of it came in"
    ),
    "no_figures": Phrase("type OURS=THEIRS under “Columns with other names”"),
    "no_vendor_to_check": Phrase("ask whoever runs the server to connect a gateway"),
    "not_settled": Phrase("run a reconciliation, and see the backlog"),
    "not_text": Phrase("name its encoding, such as latin-1 or cp949"),
    "nothing_to_compare": Phrase("upload the same orders first"),
    "refund_by_type": Phrase("name that column kind to book it as one"),
    "settled_meanwhile": Phrase(
        "retry the letter to clear it, or discard it and have the settlement reversed"
    ),
    "several_sheets": Phrase("name one under “Sheet”"),
    "unknown_column": Phrase("ours comes first in OURS=THEIRS"),
    "unknown_direction": Phrase(
        "if the amounts have signs, type direction= under “Columns with other names”"
    ),
    "unknown_line_kind": Phrase("change the word in the file to one of those"),
    "unknown_zone": Phrase("export the report again, with its times in UTC"),
    "whose_discount": Phrase("rename it to seller_discount or platform_discount"),
}


def message_of(error: Exception) -> str:
    """`str(error)`, but still a phrase if it was one."""
    if isinstance(error, Refusal):
        return error.message
    return next((arg for arg in error.args if isinstance(arg, Phrase)), str(error))


def _with_remedies(remedies: Mapping[str, str], trouble: str | Exception) -> str:
    """`reason; remedy`, also for each phrase within it, such as each problem of a file."""
    if isinstance(trouble, Exception):
        trouble = message_of(trouble)
    if not isinstance(trouble, Phrase):
        return trouble
    inner = {name: _with_remedies(remedies, p) for name, p in trouble.params.items() if isinstance(p, Phrase)}
    params = {**trouble.params, **inner}
    reason = trouble if params == trouble.params else Phrase(trouble.template, code=None, **params)
    remedy = remedies.get(trouble.code or "")
    if not remedy:
        return reason
    filled = Phrase(remedy, code=None, **params)
    return Homonym("remedy", "{reason}; {remedy}", reason=reason, remedy=filled)


def remedied_fields(row: NamedTuple, with_remedy: Callable[[str], str]) -> dict[str, Any]:
    """Each phrase among them has the door's remedy."""
    return {name: str(with_remedy(v)) if isinstance(v, Phrase) else v for name, v in row._asdict().items()}


for_commands = partial(_with_remedies, COMMANDS)
for_api = partial(_with_remedies, API)
for_console = partial(_with_remedies, CONSOLE)
