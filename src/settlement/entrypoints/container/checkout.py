"""Orders, inventory and payments, and the narrow port between them and settling."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from typing import cast

from dependency_injector import containers, providers

from settlement.adapters.postgres.checkout.invariants import SAGA_INVARIANTS, saga_gauges
from settlement.adapters.postgres.checkout.orders import watch_order
from settlement.adapters.postgres.checkout.payments import CALL_SIGNAL, RECOVERY_SIGNAL
from settlement.adapters.postgres.messaging.wakeup import PostgresWakeup
from settlement.application.checkout.orders.ports import OrderPolicy
from settlement.application.checkout.payments.ports import PaymentPolicy
from settlement.application.checkout.service import CheckoutService, join_orders, join_payments
from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.application.scheduling import Every
from settlement.application.settling.contracts import check_categories
from settlement.application.settling.ports import SettlingUnitOfWork
from settlement.application.settling.recording import record, reported_orders, unrecorded
from settlement.application.settling.settle import settle
from settlement.application.settling.suspense import void_refunds, void_sale
from settlement.domain.checkout.orders import Order
from settlement.domain.settling.history import SaleHistory
from settlement.domain.settling.sales import Refund, Sale, SaleKey
from settlement.entrypoints.container.registrations import Registrations


class SettlingSalesBook:
    def __init__(self, uow: UnitOfWork) -> None:
        self._uow = cast(SettlingUnitOfWork, uow)  # one unit of work has every context's stores

    def record(self, records: Sequence[Sale | Refund], actor: str) -> None:
        record(self._uow, records, actor)

    def unrecorded(self, records: Sequence[Sale | Refund]) -> list[Sale | Refund]:
        return unrecorded(self._uow, records) if records else []

    def reported(self, order_ids: Collection[str]) -> set[str]:
        return reported_orders(self._uow, order_ids)

    def check_categories(self, orders: Sequence[Order]) -> None:
        check_categories(
            self._uow, [[(e.seller_id, o.currency, e.category) for e in o.lines] for o in orders]
        )

    def settled(self, keys: Collection[SaleKey], actor: str) -> list[SaleHistory]:
        settle(self._uow, keys, actor)
        histories = self._uow.sales.read(keys)
        return [histories[key] for key in sorted(histories)]

    def void_refunds(self, refunds: Sequence[Refund], actor: str, reason: str) -> None:
        void_refunds(self._uow, refunds, actor, reason)

    def void_sale(self, key: SaleKey, actor: str, reason: str) -> None:
        void_sale(self._uow, key, actor, reason)


class CheckoutContainer(containers.DeclarativeContainer):
    config = providers.Configuration()
    core = providers.DependenciesContainer()
    gateways = providers.DependenciesContainer()

    order_policy = providers.Factory(
        OrderPolicy,
        expire_after=providers.Factory(timedelta, minutes=config.order_expiry_minutes),
        complete_after=providers.Factory(timedelta, days=config.order_completion_days),
        chargebacks_borne_by=config.chargebacks_borne_by,
        refund_rule=config.refund_rule,
    )
    payment_policy = providers.Factory(
        PaymentPolicy,
        max_attempts=config.payment_max_attempts,
        concurrency=config.payment_concurrency,
        lease_seconds=config.payment_lease_seconds,
        ask_person_after=providers.Factory(timedelta, minutes=config.payment_escalation_minutes),
    )
    orders = providers.ThreadSafeSingleton(join_orders, order_policy, SettlingSalesBook)
    payments = providers.ThreadSafeSingleton(join_payments, payment_policy, gateways.gateway, orders)
    service = providers.ThreadSafeSingleton(
        CheckoutService,
        core.begin.provider,
        core.snapshot.provider,
        core.clock,
        core.alarms,
        orders,
        payments.provider,
        gateways.gateway_check.provider,
        gateways.sandbox.provider,
        providers.Callable(partial, watch_order, core.database),
    )

    executor = providers.Factory(ThreadPoolExecutor)
    call_wakeup = providers.Factory(PostgresWakeup, core.database, CALL_SIGNAL)
    # Most of its work falls due by the clock, with no signal.
    recovery_wakeup = providers.Factory(PostgresWakeup, core.database, RECOVERY_SIGNAL, poll=1)
    gateway_worker = providers.Factory(CheckoutService.gateway_worker, service, executor.provider)
    calls = providers.Factory(gateway_worker, call_wakeup, recovering=False)
    recovery = providers.Factory(gateway_worker, recovery_wakeup, recovering=True)
    timers = providers.Factory(
        Every, "order-timers", timedelta(seconds=5), service.provided.run_timers, core.clock
    )
    gauges = providers.Factory(saga_gauges, core.database)
    registrations = providers.Factory(
        Registrations,
        consumers=service.provided.consumers.call(),
        workers=providers.Dict({"payment-calls": calls.provider, "payment-recovery": recovery.provider}),
        jobs=providers.List(timers),
        checks=service.provided.nightly_checks.call(),
        invariants=SAGA_INVARIANTS,
        gauges=gauges,
    )
