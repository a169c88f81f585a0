"""The checkout's use cases take batches. These ask them for one order."""

from settlement.application.checkout.orders.ordering import complete_orders, place_orders
from settlement.application.checkout.payments.requesting import request_payments
from settlement.application.checkout.views import Completion, NewOrder, PaymentRequest
from settlement.application.transactions import sole


def place_order(uow, deps, order_id, currency, lines):
    return sole(place_orders(uow, deps, [NewOrder(order_id, currency, lines)]))


def request_payment(uow, deps, attempt_id, order_id, method):
    token, customer = (method.token, method.customer) if method else (None, "")
    return sole(request_payments(uow, deps, [PaymentRequest(attempt_id, order_id, token, customer)]))


def complete_order(uow, deps, order_id, actor, line_ids=None):
    return sole(complete_orders(uow, deps, [Completion(order_id, line_ids)], actor))
