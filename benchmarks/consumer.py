"""The settlement consumer alone: from messages in memory to committed rows."""

import gc
import time
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from threading import Event

from benchmarks.harness import Bench, Result, interleaved, timed
from benchmarks.seeding import CONTRACT
from benchmarks.textbook.consumer import TextbookConsumer
from benchmarks.workload import agree_contract, check_settled, record_sales
from settlement.adapters.memory.messaging import MemoryEventBus
from settlement.adapters.postgres.settling.contracts import terms_id
from settlement.application.messaging.consumer import ConsumerWorker
from settlement.application.ports.event_bus import Message
from settlement.application.settling.consumers import SETTLING
from settlement.application.settling.contracts import load_contracts
from settlement.application.transactions import batches, transact
from settlement.domain.settling.contracts import Fee
from settlement.entrypoints.container import Container
from settlement.entrypoints.interpreter import tune_for_batches
from settlement.entrypoints.workers.runner import running

Settle = Callable[[Container, list[Message]], float]

# The consumer's rows for one batch, under the same triggers and indexes, with no client in the way.
_GENERATE = """
with batch as materialized (select open_batch(now()) as batch_id), sale as materialized (
    select batch_id, (row_number() over ())::int as entry_no, order_id, seller_id, amount, completed_at,
        amount / 10 as fee, amount / 100 as tax, date '2026-04-01' as day, date '2026-04-03' as due
    from batch, string_to_table(%(orders)s, ' ') id, lateral (select * from sales where order_id = id offset 0) next
), inbox as (
    insert into processed_events (event_id, consumer, processed_at)
    select md5(order_id)::uuid, 'settling', now() from sale on conflict do nothing
), rows as (
    insert into settlements (order_id, seller_id, line_id, kind, reference, step, currency, gross, seller_discount,
        platform_discount, platform_fee, tax, reserve, seller_amount, occurred_at, recorded_at, business_day,
        settlement_date, batch_id, terms_id)
    select order_id, seller_id, '1', 'sale', '', 0, 'KRW', amount, 0, 0, fee, tax, 0, amount - fee - tax,
        completed_at, now(), day, due, batch_id, %(terms_id)s
    from sale
), entries as (
    insert into ledger_entries (batch_id, entry_no, occurred_at, business_day, period, source_key, kind)
    select batch_id, entry_no, completed_at, day, day,
        'order/' || order_id || '/sale/' || seller_id || '/1/settlement', 'sale'
    from sale on conflict (source_key) do nothing
), audit as (
    insert into audit_records (batch_id, recorded_at, actor, action, subject, reason, details)
    select batch_id, now(), 'sql', 'sales.settled', 'settlements', '', '{}' from batch
)
insert into postings (batch_id, entry_no, position, account, amount, seller_id, due_on, currency)
select batch_id, entry_no, p.*, 'KRW' from sale, lateral (values
    (0, 'gateway_receivable', amount, '', null), (1, 'fee_revenue', -fee, seller_id, null),
    (2, 'vat_payable', -tax, seller_id, null), (3, 'seller_payable', fee + tax - amount, seller_id, due)
) p
"""


def agree_three_fees(app: Container) -> None:
    """A seed: the commission and two more."""
    payment = Fee(name="payment", rate=Fraction(3, 100), base="paid", on_refund="kept")
    terms = replace(CONTRACT.terms, fees=(payment, Fee(name="listing", fixed=100, vat="included")))
    transact(app.core.begin, load_contracts, [replace(CONTRACT, terms=terms)], "seed")


def run(bench: Bench) -> list[Result]:
    tune_for_batches()
    many, few = bench.scaled(16_000, 2000), bench.scaled(400, 100)

    def rate(settle: Settle, count: int, sellers: int = 1000, seed: Callable = agree_contract) -> float:
        with bench.container(seed) as app:
            messages = record_sales(app, range(count), sellers)
            gc.collect()  # or the garbage of setting up is swept on whichever contender's time it falls
            seconds = settle(app, messages)
            check_settled(app, count)
            bench.check_books(app)
        return count / seconds

    ours, three_fees, one_seller, sql = interleaved(
        partial(rate, by_our_consumer, many),
        partial(rate, by_our_consumer, many, seed=agree_three_fees),
        partial(rate, by_our_consumer, many, sellers=1),
        partial(rate, by_postgres_itself, many),
    )
    textbook = rate(by_textbook, few)  # once, since its ratio is far from the target
    return [
        Result.at_least("consumer: beside the textbook ORM consumer", ours, textbook, 20),
        Result.at_least("consumer: beside Postgres generating the rows", ours, sql, 0.6),
        Result.at_least("consumer: one seller, beside 1,000", one_seller, ours, 0.9),
        Result.at_least("consumer: three fees, beside one", three_fees, ours, 0.75),
    ]


def by_our_consumer(app: Container, messages: list[Message]) -> float:
    bus = MemoryEventBus({SETTLING.name: SETTLING.topics})
    inbox = app.messaging.inboxes()[SETTLING.name]
    workers = {str(n): ConsumerWorker(inbox(), bus) for n in range(SETTLING.members)}

    def settle() -> None:
        bus.publish(messages)
        while bus.lag()[SETTLING.name]:
            time.sleep(0.01)

    with running(workers, Event()):
        return timed(settle)


def by_textbook(app: Container, messages: list[Message]) -> float:
    consumer = TextbookConsumer(app.core.database_url())
    seconds = timed(lambda: [consumer.handle(message.value) for message in messages])
    consumer.engine.dispose()
    return seconds


def by_postgres_itself(app: Container, messages: list[Message]) -> float:
    def generate() -> None:
        for batch in batches(message.key for message in messages):
            with app.core.database().transaction() as tx:
                tx.execute(_GENERATE, orders=" ".join(batch), terms_id=terms_id(CONTRACT.terms))
                tx.commit()

    return timed(generate)
