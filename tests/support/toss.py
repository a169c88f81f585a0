"""A stand-in for Toss Payments, with books of its own, written from Toss's documentation."""

import json
import re
from base64 import b64encode
from datetime import datetime, timedelta
from urllib.parse import unquote

from tests.support.samples import SEOUL
from tests.support.stand_in import Reply, StandIn

SECRET_KEY = "test_sk_ofTheStandIn"
CUSTOMER = "customer-key-of-a-buyer"
GOOD_BILLING_KEY, REJECTED_BILLING_KEY = "billing/Good+Key=", "billing/Rejected+Key="


def error(code, status=400):
    return Reply(status, {"code": code, "message": "요청을 처리할 수 없습니다."})


class TossStandIn(StandIn):
    key_lifetime = timedelta(days=15)

    def __init__(self, clock):
        super().__init__(clock)
        self.payments = {}  # by paymentKey
        self.settlements = []
        self.pending_cancels = False
        self._rejected = set()

    def authenticate(self, order_id, amount, *, rejected=False, virtual_account=False):
        """What the buyer does in the payment window. Gives the paymentKey."""
        payment = self._open(order_id, amount, "NORMAL")
        payment["virtualAccount"] = {"bankCode": "20"} if virtual_account else None
        if rejected:
            self._rejected.add(payment["paymentKey"])
        return payment["paymentKey"]

    def payment_of(self, order_id):
        ours = [p for p in self.payments.values() if p["orderId"] == order_id]
        return max(reversed(ours), key=lambda p: bool(p["approvedAt"]), default=None)

    def deposit(self, order_id):
        self._approve(self.payment_of(order_id))

    def decide_cancel(self, order_id, succeeds):
        payment = self.payment_of(order_id)
        cancel = payment["cancels"][-1]
        cancel["cancelStatus"] = "DONE" if succeeds else "ABORTED"
        payment["balanceAmount"] += 0 if succeeds else cancel["cancelAmount"]

    def webhook(self, order_id):
        event = {
            "eventType": "PAYMENT_STATUS_CHANGED",
            "createdAt": self._now(),
            "data": self.payment_of(order_id),
        }
        return json.dumps(event).encode(), {"content-type": "application/json"}

    def charged(self):
        """The amount and the refunded part of each charge."""
        paid = [p for p in self.payments.values() if p["approvedAt"]]
        return [(p["totalAmount"], p["totalAmount"] - p["balanceAmount"]) for p in paid]

    def handle(self, request):
        if request.headers.get("authorization") != f"Basic {b64encode(f'{SECRET_KEY}:'.encode()).decode()}":
            return error("UNAUTHORIZED_KEY", 401)
        if key := request.method == "POST" and request.headers.get("idempotency-key"):
            # Toss does not compare the body.
            return self.once((key, request.path), request, lambda: self._route(request))[1]
        return self._route(request)

    def _route(self, request):
        match request.method, *map(unquote, request.path.split("/")[1:]):
            case "POST", "v1", "payments", "confirm":
                return self._confirm(**json.loads(request.body))
            case "POST", "v1", "billing", billing_key:
                return self._bill(billing_key, **json.loads(request.body))
            case "POST", "v1", "payments", payment_key, "cancel":
                return self._cancel(self.payments[payment_key], **json.loads(request.body))
            case "GET", "v1", "payments", "orders", order_id:
                payment = self.payment_of(order_id)
                return Reply(200, payment) if payment else error("NOT_FOUND_PAYMENT", 404)
            case "GET", "v1", "settlements":
                return self._settlements(**request.query)
        return error("NOT_FOUND", 404)

    def _confirm(self, paymentKey, orderId, amount):
        payment = self.payments.get(paymentKey)
        if payment and payment["status"] not in ("IN_PROGRESS", "EXPIRED"):
            return error("ALREADY_PROCESSED_PAYMENT")
        if payment and self.clock.now() - datetime.fromisoformat(payment["requestedAt"]) > timedelta(
            minutes=10
        ):
            payment["status"] = "EXPIRED"
        if not payment or payment["status"] == "EXPIRED":
            return error("NOT_FOUND_PAYMENT_SESSION", 404)
        if (orderId, amount) != (payment["orderId"], payment["totalAmount"]):
            return error("INVALID_REQUEST")
        if paymentKey in self._rejected:
            payment |= {"status": "ABORTED", "failure": error("REJECT_CARD_PAYMENT").body}
            return error("REJECT_CARD_PAYMENT", 403)
        if payment["virtualAccount"]:
            payment["status"] = "WAITING_FOR_DEPOSIT"
            return Reply(200, payment)
        return self._approve(payment)

    def _bill(self, billing_key, customerKey, amount, orderId, orderName, taxFreeAmount=0):
        if not re.fullmatch(r"[A-Za-z0-9_-]{6,64}", orderId) or len(orderName) > 100:
            return error("INVALID_REQUEST")
        if billing_key not in (GOOD_BILLING_KEY, REJECTED_BILLING_KEY):
            return error("INVALID_BILL_KEY_REQUEST")
        if customerKey != CUSTOMER:
            return error("NOT_MATCHES_CUSTOMER_KEY")
        if (self.payment_of(orderId) or {}).get("approvedAt"):
            return error("DUPLICATED_ORDER_ID")
        if billing_key == REJECTED_BILLING_KEY:
            return error("REJECT_CARD_PAYMENT", 403)
        payment = self._open(orderId, amount, "BILLING")
        payment["taxFreeAmount"] = taxFreeAmount
        return self._approve(payment)

    def _cancel(self, payment, cancelReason, cancelAmount=None, taxFreeAmount=0):
        amount = payment["balanceAmount"] if cancelAmount is None else cancelAmount
        if len(cancelReason) > 200:
            return error("INVALID_REQUEST")
        if payment["status"] == "CANCELED":
            return error("ALREADY_CANCELED_PAYMENT")
        if amount > payment["balanceAmount"]:
            return error("NOT_CANCELABLE_AMOUNT", 403)
        if not 0 <= payment["taxFreeAmount"] - taxFreeAmount <= payment["balanceAmount"] - amount:
            return error("INVALID_REQUEST")
        payment["taxFreeAmount"] -= taxFreeAmount
        cancel = {
            "taxFreeAmount": taxFreeAmount,
            "transactionKey": self.new_id("TX"),
            "cancelReason": cancelReason,
            "cancelAmount": amount,
            "cancelStatus": "IN_PROGRESS" if self.pending_cancels else "DONE",
            "canceledAt": self._now(),
        }
        payment["cancels"] = [*(payment["cancels"] or ()), cancel]
        payment["balanceAmount"] -= amount
        payment["status"] = "CANCELED" if amount == payment["totalAmount"] else "PARTIAL_CANCELED"
        self._settle(payment, -amount, cancel)
        return Reply(200, payment)

    def _settlements(self, startDate, endDate, dateType="soldDate", page="1", size="100"):
        if int(size) > 5000:
            return error("INVALID_REQUEST")
        rows = [row for row in self.settlements if startDate <= row[dateType] <= endDate]
        return Reply(200, rows[(int(page) - 1) * int(size) :][: int(size)])

    def _open(self, order_id, amount, kind):
        key = self.new_id("tossPaymentKey")
        self.payments[key] = {
            "paymentKey": key,
            "orderId": order_id,
            "type": kind,
            "status": "IN_PROGRESS",
            "currency": "KRW",
            "totalAmount": amount,
            "balanceAmount": amount,
            "taxFreeAmount": 0,
            "requestedAt": self._now(),
        } | dict.fromkeys(["approvedAt", "cancels", "failure", "virtualAccount"])
        return self.payments[key]

    def _approve(self, payment):
        payment |= {"status": "DONE", "approvedAt": self._now()}
        self._settle(payment, payment["totalAmount"])
        return Reply(200, payment)

    def _settle(self, payment, amount, cancel=None):
        fee = abs(amount) * 3 // 100 * (-1 if cancel else 1)
        self.settlements.append(
            {name: payment[name] for name in ("paymentKey", "orderId", "currency", "approvedAt")}
            | {
                "transactionKey": cancel["transactionKey"] if cancel else self.new_id("TX"),
                "amount": amount,
                "fees": [{"type": "BASE", "fee": fee}],
                "payOutAmount": amount - fee,
                "soldDate": str(self.clock.today()),
                "paidOutDate": str(self.clock.today() + timedelta(days=5)),
                "cancel": cancel,
            }
        )

    def _now(self):
        return self.clock.now().astimezone(SEOUL).isoformat(timespec="seconds")
