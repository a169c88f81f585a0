from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from settlement.entrypoints.cli.output import Format, FormatOption, note, print_rows, progress

if TYPE_CHECKING:
    from settlement.entrypoints.tools.drill.run import DrillReport

USUAL_ORDERS, USUAL_SECONDS = 300, 30
ORDERS_A_SECOND = 40
PROBLEMS_SHOWN = 20

commands = typer.Typer()


@commands.command()
def demo(
    orders: Annotated[int, typer.Option(min=1, max=100_000, help="How many orders to make up.")] = 1000,
    seed: Annotated[int, typer.Option(help="The same seed gives the same amounts.")] = 1,
) -> None:
    """Take a tour on made-up orders. It uses a scratch database, and none of your data or settings."""
    from settlement.entrypoints.tools.demo import run_demo

    run_demo(orders, seed)


@commands.command()
def drill(
    orders: Annotated[int, typer.Option(min=2, max=200_000, help="How many orders to send.")] = USUAL_ORDERS,
    seed: Annotated[int, typer.Option(help="Decides the orders, and the order of the faults.")] = 1,
    seconds: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=86_400,
            help=f"Spread the orders and faults over this long. By default {USUAL_SECONDS}, "
            f"or a second for every {ORDERS_A_SECOND} orders if that is more.",
        ),
    ] = None,
    kafka: Annotated[
        str | None, typer.Option(metavar="SERVERS", help="Use scratch topics on this broker.")
    ] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Crash real processes on a scratch database, and count the money. Exits 0 only if all of it is right.

    It uses none of your data or settings, and no real gateway.
    """
    from settlement.entrypoints.tools.drill.run import Drill, run_drill

    spread = seconds or max(USUAL_SECONDS, orders / ORDERS_A_SECOND)
    with progress("Orders", orders) as advance:
        report = run_drill(Drill(orders, seed, spread, kafka, say=note, advance=advance))
    print_report(report, format)
    if report.findings.problems:
        raise typer.Exit(1)


def print_report(report: "DrillReport", format: Format) -> None:
    findings = report.findings
    row = {
        "orders": report.orders,
        "faults": len(report.injected),
        "lost": findings.lost,
        "doubled": findings.doubled,
        "currency": "KRW",
        "problems": len(findings.problems),
        **{f"absorbed_{layer}": count for layer, count in report.absorbed.items()},
        "webhooks": report.webhooks["received"],
        "seconds": round(report.seconds),
    }
    faults = Counter(fault.name for fault in report.injected)
    note(f"Faults: {', '.join(f'{name} ×{count}' for name, count in sorted(faults.items())) or 'none'}.")
    note(
        f"Callers retried {report.repeats['retries']:,} requests, and sent {report.repeats['duplicates']:,} twice."
    )
    mishaps = (f"{what} ×{report.webhooks[what]:,}" for what in ("failed", "hung", "restarted"))
    note(f"The webhook receiver {', '.join(mishaps)}.")
    note(f"Frozen processes disconnected: {report.disconnections:,}.")
    for error, count in report.errors.most_common(PROBLEMS_SHOWN):
        note(f"Logged ×{count} by {error}")
    print_rows(list(row), [row], format, money=["lost", "doubled"])
    for problem in findings.problems[:PROBLEMS_SHOWN]:
        note(problem)
    if len(findings.problems) > PROBLEMS_SHOWN:
        note(f"And {len(findings.problems) - PROBLEMS_SHOWN:,} more.")
    if not findings.problems:
        note(f"All {findings.compared:,} figures agree with the tally, nothing is stuck, and verify holds.")
