from typing import Annotated

import typer

commands = typer.Typer()


@commands.command(rich_help_panel="Running")
def demo(
    orders: Annotated[int, typer.Option(min=1, max=100_000, help="How many orders to make up.")] = 1000,
    seed: Annotated[int, typer.Option(help="The same seed gives the same amounts.")] = 1,
) -> None:
    """Take a tour on made-up orders. It uses a scratch database, and none of your data or settings."""
    from settlement.entrypoints.demo import run_demo  # no other command needs it

    run_demo(orders, seed)
