"""Starting the service's processes, and finding out why they would not start. These hold the container."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from settlement.application.operations.views import Diagnosis
from settlement.entrypoints.cli.output import Format, FormatOption, note, print_rows
from settlement.entrypoints.cli.session import session
from settlement.entrypoints.container import open_container
from settlement.entrypoints.container.installation import CORRECT_IT, examine, misspelt_settings
from settlement.entrypoints.interpreter import freeze_startup
from settlement.entrypoints.logs import configure_logging
from settlement.entrypoints.workers.catalogue import workers_named
from settlement.entrypoints.workers.probes import serving_probes
from settlement.entrypoints.workers.runner import running, stop_on_signals

commands = typer.Typer()

LOOPBACK = "127.0.0.1"
Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one, and logs it.")]


@commands.command()
def serve(
    host: Host = LOOPBACK,
    port: Port = 8000,
    demo: Annotated[
        bool, typer.Option("--demo", help="On a scratch database with an example month, not on your data.")
    ] = False,
) -> None:
    """Run the API, the console and every worker in one process."""
    (_serve_example if demo else _serve)(host, port, ["all"])


@commands.command()
def api(host: Host = LOOPBACK, port: Port = 8000) -> None:
    """Run the API and the console, with no workers."""
    _serve(host, port, [])


@commands.command()
def worker(
    names: Annotated[
        list[str], typer.Argument(help="relay, consumer, scheduler, one consumer's name, or all.")
    ],
    host: Host = LOOPBACK,
    port: Port = 0,
) -> None:
    """Run workers, with /metrics and probes on a port. On SIGTERM they finish their batch and exit 0."""
    stop = stop_on_signals()
    with session(server=True) as app:
        workers = workers_named(app, names)
        app.operations.metrics()  # opens the bus now, before threads can race to
        freeze_startup()
        with serving_probes(host, port, app.operations.service()), running(workers, stop):
            stop.wait()


@commands.command()
def doctor(format: FormatOption = Format.TABLE) -> None:
    """Check the settings, database, schema, topics, slot and gateway, and say what to fix. Exits 1 if any."""

    def diagnose() -> Iterator[Diagnosis]:
        with open_container() as app:
            yield from app.operations.service().diagnose()

    # No session: it would stop at the first bad setting, and the clients' logs would repeat the findings.
    configure_logging("CRITICAL", as_json=False)
    diagnoses = [*misspelt_settings(), *examine("settings", diagnose(), CORRECT_IT)]
    rows = [{"ok": not each.fix, **each._asdict()} for each in diagnoses]
    print_rows(["ok", "check", "found", *["fix"] * (format is not Format.TABLE)], rows, format)
    if problems := [each for each in diagnoses if each.fix]:
        note("\n".join(["\nTo fix:", *(f"  {each.check}: {each.fix}" for each in problems)]))
        raise typer.Exit(1)


def _serve(host: str, port: int, workers: Sequence[str]) -> None:
    with session(server=True) as app:
        stop = stop_on_signals()
        # FastAPI is slow to import, and no other command needs it.
        from settlement.entrypoints.api.server import listen, serve_until
        from settlement.entrypoints.site import create_site

        site = create_site(app)
        freeze_startup()
        with listen(host, port) as listener, running(workers_named(app, workers), stop):
            serve_until(stop, site, listener, app.config.request_timeout_seconds())


def _serve_example(host: str, port: int, workers: Sequence[str]) -> None:
    stop = stop_on_signals()
    from settlement.entrypoints.api.server import listen, serve_until
    from settlement.entrypoints.site import create_site
    from settlement.entrypoints.tools.example import example_marketplace

    with listen(host, port) as listener:
        note("Playing through an example month on a scratch database, which is deleted when you stop.")
        with example_marketplace() as (app, passwords):
            configure_logging("WARNING", as_json=False)
            address = f"[{host}]" if ":" in host else host
            accounts = "".join(f"\n  {name:<10} {password}" for name, password in passwords.items())
            print(
                f"Sign in at http://{address}:{listener.getsockname()[1]}/console as:{accounts}", flush=True
            )
            with running(workers_named(app, workers), stop):
                serve_until(stop, create_site(app), listener, app.config.request_timeout_seconds())
