from typing import Annotated

import typer

from settlement.domain.errors import Invalid
from settlement.domain.feed.events import EVERY_TYPE
from settlement.domain.feed.webhooks import OVERLAP_HOURS, DeliveryStatus
from settlement.entrypoints.cli import options
from settlement.entrypoints.cli.output import Format, FormatOption, note, print_rows
from settlement.entrypoints.cli.session import Feed, Who, injected

commands = typer.Typer()
webhooks = options.group("Tell your shop what happened.")
commands.add_typer(webhooks, name="webhooks")

EndpointOption = Annotated[int | None, typer.Option(min=0, max=options.MAX_SERIAL, metavar="ID")]


@webhooks.command()
@injected
def add(
    who: Who,
    feed: Feed,
    url: str,
    types: Annotated[
        list[str] | None, typer.Option(help="Such as 'payout.*,hold.placed'. By default, all.")
    ] = None,
) -> None:
    """Send the events from now on to a URL. It prints the signing secret, once."""
    endpoint, secret = feed.add_endpoint(who, url, types or [EVERY_TYPE])
    note(f"Endpoint {endpoint.id} is added. Its signing secret is shown only this once.")
    print(secret)


@webhooks.command("list")
@injected
def list_endpoints(who: Who, feed: Feed, format: FormatOption = Format.TABLE) -> None:
    """List endpoints, without their secrets."""
    rows = [
        vars(each)
        | {"status": each.status, "types": each.types if format is Format.JSON else ",".join(each.types)}
        for each in feed.endpoints(who)
    ]
    print_rows(["id", "url", "types", "status", "created_at", "failing_since", "last_error"], rows, format)


@webhooks.command()
@injected
def deliveries(
    who: Who,
    feed: Feed,
    endpoint: EndpointOption = None,
    status: Annotated[DeliveryStatus | None, typer.Option(case_sensitive=False)] = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000)] = 100,
    format: FormatOption = Format.TABLE,
) -> None:
    """List deliveries, the newest first."""
    rows = feed.deliveries(who, endpoint, status, None, limit + 1)
    columns = "id", "endpoint_id", "event_id", "type", "status", "attempts", "answer"
    print_rows([*columns, "created_at", "next_attempt_at"], map(vars, rows[:limit]), format)
    if len(rows) > limit:
        note(f"These are the newest {limit:,}. Raise --limit for more.")


@webhooks.command()
@injected
def retry(
    who: Who,
    feed: Feed,
    delivery: Annotated[int | None, typer.Argument(min=0, max=options.MAX_SERIAL)] = None,
    endpoint: EndpointOption = None,
) -> None:
    """Send a delivery again, or with --endpoint all that it has not accepted. A disabled endpoint resumes."""
    if delivery is not None and endpoint is None:
        note(f"Delivery {feed.retry_delivery(who, delivery).id} will be sent again.")
    elif endpoint is not None and delivery is None:
        note(f"Endpoint {endpoint} is resumed. Deliveries due again: {feed.retry_endpoint(who, endpoint):,}.")
    else:
        raise Invalid("delivery", "give either a delivery's id or --endpoint")


@webhooks.command()
@injected
def rotate(
    who: Who,
    feed: Feed,
    id: options.Serial,
    overlap_hours: Annotated[
        int, typer.Option(help="For how long the old secret signs too.")
    ] = OVERLAP_HOURS,
) -> None:
    """Print a new signing secret for an endpoint, once."""
    _, secret = feed.rotate_secret(who, id, overlap_hours)
    note(f"Endpoint {id} has a new secret. Hours for which the old one signs too: {overlap_hours}.")
    print(secret)


@webhooks.command()
@injected
def remove(who: Who, feed: Feed, id: options.Serial) -> None:
    """Remove an endpoint and its deliveries. The events stay in the feed."""
    feed.remove_endpoint(who, id)
    note(f"Endpoint {id} is removed.")
