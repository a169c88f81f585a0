"""Commands for orders, payments, chargebacks, stock and the gateway."""

from typing import Annotated, Literal

import typer

from settlement.application.checkout.views import (
    SAMPLE_AMOUNT,
    ChargebackRow,
    SandboxCharge,
    SandboxMove,
    Unresolved,
)
from settlement.domain.checkout.orders import Bearer
from settlement.domain.checkout.payments import mask_account
from settlement.domain.checks import CheckResult, Verdict, worst
from settlement.domain.money import Money
from settlement.domain.payouts.sellers import BankAccount
from settlement.entrypoints.cli.options import IdArgument, Reason, group, parse_money
from settlement.entrypoints.cli.output import Format, FormatOption, note, print_rows
from settlement.entrypoints.cli.session import Checkout, Who, injected
from settlement.entrypoints.remedies import for_commands, remedied_fields

commands = typer.Typer()


def _group(name: str, help: str) -> typer.Typer:
    commands.add_typer(added := group(help), name=name)
    return added


payments = _group("payments", "Payments and refunds whose outcome the gateway has not made clear.")
chargebacks = _group("chargebacks", "Money that a buyer's bank has taken back.")
stock = _group("stock", "Stock levels, for order lines that have a SKU.")
sandbox = _group("sandbox", "The gateway that moves no real money.")
gateway = _group("gateway", "Toss Payments or Stripe.")

_SHOWN = "What the gateway's own records show."
Version = Annotated[
    int | None, typer.Option(min=0, help="The one that you saw. Needed to overturn a recorded outcome.")
]


@commands.command()
@injected
def timeline(who: Who, checkout: Checkout, order: IdArgument, format: FormatOption = Format.TABLE) -> None:
    """Show each step that an order has taken."""
    columns, rows = ["occurred_at", "type", "amount", "currency", "detail"], []
    for step in checkout.timeline(who, order):
        data = {"amount": None, "currency": None} | step.data
        rest = (
            f"{name} {_text(it)}" for name, it in data.items() if it and name not in (*columns, "order_id")
        )
        rows.append(step._asdict() | data | {"detail": "; ".join(rest)})
    print_rows(columns, rows, format, money=["amount"])


def _text(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{sku} × {units}" for sku, units in value.items())
    return ", ".join(value) if isinstance(value, list) else str(value)


@payments.command()
@injected
def unresolved(who: Who, checkout: Checkout, format: FormatOption = Format.TABLE) -> None:
    """List what needs a person or is slow: payments, refunds, money owed back and undelivered lines."""
    rows = (row._asdict() for row in checkout.all_unresolved(who))
    print_rows(Unresolved._fields, rows, format, money=["amount"])


@payments.command()
@injected
def resolve(
    who: Who,
    checkout: Checkout,
    attempt: IdArgument,
    outcome: Annotated[Literal["approved", "failed"], typer.Argument(help=_SHOWN)],
    reason: Reason,
    version: Version = None,
    amount: Annotated[
        str, typer.Option(help="What the gateway took, if another amount, in major units.")
    ] = "",
) -> None:
    """Decide a payment attempt. If it is declared failed and proves charged, it is refunded."""
    held = parse_money(amount, checkout.payment(who, attempt).currency) if amount else None
    checkout.resolve_payment(
        who, attempt, outcome == "approved", reason, version, held.amount if held else None
    )
    if held:
        return note(f"Attempt {attempt} has failed, and {held} is being returned to the buyer.")
    return note(f"Attempt {attempt} is recorded as {outcome}.")


@payments.command()
@injected
def resolve_refund(
    who: Who,
    checkout: Checkout,
    order: IdArgument,
    refund: IdArgument,
    outcome: Annotated[Literal["succeeded", "failed"], typer.Argument(help=_SHOWN)],
    reason: Reason,
    version: Version = None,
) -> None:
    """Decide a refund. One that had succeeded and is declared failed is undone in the books."""
    checkout.resolve_refund(who, order, refund, outcome == "succeeded", reason, version)
    note(f"Refund {refund} is recorded as {outcome}.")


@payments.command()
@injected
def refund_again(who: Who, checkout: Checkout, attempt: IdArgument, reason: Reason) -> None:
    """Return a payment that its order did not take, after its refund has failed."""
    checkout.refund_again(who, attempt, reason)
    note(f"What the gateway holds of attempt {attempt} is being returned, or has been.")


@payments.command()
@injected
def refund_account(
    who: Who,
    checkout: Checkout,
    order: IdArgument,
    bank_code: Annotated[str, typer.Option(prompt=True, help="Such as 004.")],
    account_number: Annotated[str, typer.Option(prompt=True, help="Leave it out to be asked for it.")],
    account_holder: Annotated[str, typer.Option(prompt=True)],
) -> None:
    """Give the buyer's account to the order's refunds that wait for one."""
    account = BankAccount.as_typed(bank_code, account_number, account_holder)
    state = checkout.give_refund_account(who, order, account)
    note(f"The refunds of order {state.order.order_id} go to {mask_account(account)}.")


@chargebacks.command("list")
@injected
def list_chargebacks(who: Who, checkout: Checkout, format: FormatOption = Format.TABLE) -> None:
    """List every chargeback."""
    rows = (row._asdict() for row in checkout.all_chargebacks(who))
    print_rows(ChargebackRow._fields, rows, format, money=["amount"])


@chargebacks.command("open")
@injected
def book(
    who: Who,
    checkout: Checkout,
    order: IdArgument,
    chargeback: IdArgument,
    amount: Annotated[str, typer.Argument(help="What the gateway took, in major units.")],
    borne_by: Annotated[
        Bearer | None, typer.Option(help="By default SETTLEMENT_CHARGEBACKS_BORNE_BY.")
    ] = None,
    reason: Reason = "",
) -> None:
    """Book a chargeback that the gateway does not report by webhook. Use the gateway's id for it."""
    money = parse_money(amount, checkout.currency_of(who, order))
    checkout.open_chargeback(who, order, chargeback, money.amount, borne_by, reason)
    note(f"Chargeback {chargeback} of {money} is booked.")


@chargebacks.command()
@injected
def close(
    who: Who,
    checkout: Checkout,
    order: IdArgument,
    chargeback: IdArgument,
    outcome: Annotated[Literal["won", "lost"], typer.Argument()],
    reason: Reason = "",
) -> None:
    """Record how it ended. One that is won is reversed in the books."""
    checkout.close_chargeback(who, order, chargeback, outcome == "won", reason)
    note(f"Chargeback {chargeback} is {outcome}.")


@stock.command("list")
@injected
def list_levels(who: Who, checkout: Checkout, format: FormatOption = Format.TABLE) -> None:
    """List every SKU's level."""
    rows = (level._asdict() | {"available": level.available} for level in checkout.all_levels(who))
    print_rows(["sku", "on_hand", "reserved", "available"], rows, format)


@stock.command("set")
@injected
def set_level(
    who: Who,
    checkout: Checkout,
    sku: IdArgument,
    on_hand: Annotated[int, typer.Argument(help="Units not yet paid for, reserved ones included.")],
    reason: Reason = "",
    count_id: Annotated[str | None, typer.Option(help="Tells a new count from a repeat.")] = None,
) -> None:
    """Record a count."""
    level = checkout.set_stock(who, sku, on_hand, reason, count_id)
    if level.on_hand != on_hand:
        note("This repeats a count, so nothing changed. If it is a new one, give it a new --count-id.")
    note(f"{sku}: {level.on_hand:,} on hand, {level.available:,} available.")


@sandbox.command()
@injected
def charges(who: Who, checkout: Checkout, format: FormatOption = Format.TABLE) -> None:
    """List the charges in the sandbox's own books, oldest first."""
    rows = (charge._asdict() for charge in checkout.sandbox_charges(who))
    print_rows(SandboxCharge._fields, rows, format, money={"amount", "refunded"})


@sandbox.command()
@injected
def play(
    who: Who, checkout: Checkout, attempt: IdArgument, move: Annotated[SandboxMove, typer.Argument()]
) -> None:
    """Play the buyer, who authenticates or deposits, or the bank that reverses a deposit."""
    checkout.play_sandbox(who, attempt, move)
    note(f"The sandbox has it. The payment workers will look attempt {attempt} up.")


@gateway.command()
@injected
def check(
    who: Who,
    checkout: Checkout,
    amount: Annotated[int, typer.Option(help="To charge, in minor units.")] = SAMPLE_AMOUNT.amount,
    currency: Annotated[str, typer.Option(help="For Stripe, that of your balance.")] = SAMPLE_AMOUNT.currency,
    token: Annotated[
        str, typer.Option(help="A paymentKey, billingKey or pm_... in place of a test card.")
    ] = "",
    customer: Annotated[str, typer.Option(help="The holder of a stored --token.")] = "",
    attempt: Annotated[str, typer.Option(help="The orderId that Toss's window or widget was given.")] = "",
    format: FormatOption = Format.TABLE,
) -> None:
    """Try a charge, a look-up, a partial refund and a pull with test keys. Exits 1 unless all four hold."""
    results = checkout.check_gateway(who, Money(amount, currency.upper()), token, customer, attempt)
    print_rows(CheckResult._fields, (remedied_fields(result, for_commands) for result in results), format)
    if worst(result.verdict for result in results) is not Verdict.HOLDS:
        raise typer.Exit(1)
