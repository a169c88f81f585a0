"""Whose a report is, which of its lines are new, and what it proves."""

import json
from datetime import date

import pytest

from settlement.adapters.files.gateway_reports.reader import read_gateway_report
from settlement.application.errors import BadFile
from settlement.application.reconciliation.gateway import recheck_orders
from settlement.application.reconciliation.views import GatewayReport
from settlement.domain.errors import Invalid
from settlement.domain.ledger import Account
from settlement.domain.reconciliation.coverage import unproved_days
from settlement.domain.reconciliation.gateway_lines import GatewayLine, LineKind
from tests.integration.reconciliation.support import (
    ANN,
    GATEWAY_HEADER,
    OPTIONS,
    history,
    march,
    refused,
    row,
)
from tests.support.samples import a_refund, a_sale
from tests.support.shop import Shop

KEYED = f"{GATEWAY_HEADER},transaction_key"
DATED = f"{GATEWAY_HEADER},payout_on"
STRIPE = "payment_metadata[order_id],reporting_category,gross,fee,currency,created,balance_transaction_id"
ADYEN = (
    "Merchant Account,Psp Reference,Merchant Reference,Creation Date,TimeZone,Type,Modification Reference,"
    "Gross Currency,Gross Debit (GC),Gross Credit (GC),Net Currency,Net Debit (NC),Net Credit (NC),Batch Number"
)
EXACT = march(10).replace(minute=30, second=25)


def day(number):
    return march(number).date()


def fees(books):
    return books.world.balance(Account.GATEWAY_FEE_EXPENSE)


def spans(books):
    return books.world.do(lambda uow: uow.gateway_reports.spans())


def due(books, after):
    return books.world.do(lambda uow: uow.gateway_reports.due_after(day(after))).get("KRW", 0)


def pull(books, *lines, gateway="toss", first=10, last=10, **options):
    class Records:
        name = gateway

        def lines(self, first, last):
            return iter(lines)

    return books.service.pull(ANN, day(first), day(last), source=Records(), **options)


def charge(amount=10_000, fee=0, key="T1", **more):
    return GatewayLine(LineKind.CHARGE, amount, fee, "KRW", EXACT, "o-1", key, **more)


def adyen_fee(batch, merchant="ShopEU", at="2026-03-10 10:00:00"):
    return f"{merchant},,,{at},CET,Fee,Transaction Fees December 2026,,,,EUR,0.10,,{batch}"


def toss_file(books, *records):
    path = books.folder / "toss.json"
    path.write_text(json.dumps(records))
    return books.service.import_report(
        ANN, lambda: GatewayReport(path.name, read_gateway_report(path, OPTIONS))
    )


def test_one_key_with_two_amounts_is_a_conflict(books):
    books.report(row(fee=300) + ",T1", header=KEYED)
    with pytest.raises(
        BadFile, match=r"line 2, column transaction_key: 'T1' is the key of 10,000 KRW.*100,000"
    ):
        books.report(row(amount=100_000, fee=3000) + ",T1", header=KEYED)
    with pytest.raises(BadFile, match="line 3, column transaction_key"):
        books.report(row("o-2") + ",T2", row("o-2", 5) + ",T2", header=KEYED)
    assert fees(books) == 300


def test_a_conflict_in_a_pull_is_a_discrepancy_and_stops_no_other_line(books):
    books.report(row(fee=300) + ",T1", header=KEYED, account="toss")
    for _ in range(2):
        pull(books, charge(100_000, 3000), charge(fee=20, key="T2")._replace(order_id="o-2"))
    assert (books.found(), fees(books)) == ([("amount_differs", "o-1", 90_000)], 320)


def test_a_key_means_nothing_at_another_account(books):
    books.report(row(fee=300) + ",T1", row("", 1100, "fee") + ",", header=KEYED, account="kcp")
    rows = row("o-2", 100_000, fee=3000) + ",T1", row("", 1100, "fee") + ","
    assert books.report(*rows, header=KEYED, account="nice").added == 2
    assert books.report(*rows, header=KEYED, account="NICE").added == 0


@pytest.mark.parametrize("second_at", ["2026-03-10 10:00:00", "2026-03-03 10:00:00"])
def test_adyens_fees_with_one_description_are_each_booked_once(books, second_at):
    batches = [adyen_fee(1)], [adyen_fee(2, at=second_at)], [adyen_fee(3), adyen_fee(3)]
    assert [books.report(*rows, header=ADYEN).added for rows in batches * 2] == [1, 1, 2, 0, 0, 0]
    assert fees(books) == 40


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("written", ["2026-03-10 12:30:25.5", "2026-03-10 12:30", "2026-03-10"])
def test_a_line_is_the_same_at_another_precision(books, written, backwards):
    times = ["2026-03-10 12:30:25", written][:: -1 if backwards else 1]
    kinds = "o-1,charge,10000,300", "o-1,refund,1000,0", "o-1,refund,1000,0", ",payout,7700,0"
    assert [books.report(*(f"{kind},KRW,{time}" for kind in kinds)).added for time in times] == [4, 0]
    assert (fees(books), books.world.balance(Account.BANK)) == (300, 7700)


def test_look_alikes_at_other_times_stay_apart_even_after_a_coarse_copy(books):
    times = "", " 09:15:01", " 09:15:02", " 09:16", " 09:15"
    assert [books.report(f"o-1,refund,1000,0,KRW,2026-03-10{t}").added for t in times] == [1, 0, 1, 1, 0]


def test_a_line_that_gains_a_key_is_not_taken_for_the_next_one(books):
    books.report(row())
    assert [books.report(f"{row()},{key}", header=KEYED).added for key in ("T1", "T2", "T1")] == [0, 1, 0]


def test_a_fee_is_the_same_line_as_an_amount_or_as_a_fee(books):
    assert [books.report(r).added for r in (row("", 1100, "fee"), row("", "", "fee", 1100))] == [1, 0]
    assert (fees(books), books.found()) == (1100, [])


def test_a_line_without_a_key_may_gain_its_order(books):
    books.world.settle(a_sale())
    assert [books.report(row(order, fee=300)).added for order in ("", "o-1", "", "o-2")] == [1, 0, 0, 1]
    assert books.found() == []


@pytest.mark.parametrize("backwards", [False, True])
def test_a_pull_and_a_file_show_one_line(books, backwards):
    books.world.settle(a_sale())
    sources = [
        lambda: books.report("o-1,charge,10000,300,KRW,2026-03-10"),
        lambda: pull(books, charge(fee=300)),
    ]
    first, second = (take() for take in sources[:: -1 if backwards else 1])
    assert (second.added, second.account, fees(books), books.found()) == (0, first.account, 300, [])


@pytest.mark.parametrize("order", ["tsf", "tfs", "fts", "stf", "bf", "fb"])
def test_tosss_transactions_settlements_and_file_make_one_charge_and_one_refund(books, order):
    books.configure(gateway_fee_rates="3%")
    books.world.settle(a_sale(paid_at=EXACT), a_refund(1000))
    books.on(32)
    cancel = charge(-1000, key="T2")._replace(kind=LineKind.REFUND)
    transactions = charge(), cancel
    settled = charge(fee=300, payout_on=day(36)), cancel._replace(fee=-30, payout_on=day(36))
    record = {"mId": "shop", "orderId": "o-1", "approvedAt": EXACT.isoformat()}
    record |= {"soldDate": "2026-03-31", "paidOutDate": "2026-04-05"}
    records = (
        record | {"transactionKey": "T1", "amount": 10_000, "payOutAmount": 9700},
        record | {"transactionKey": "T2", "amount": -1000, "payOutAmount": -970},
    )
    sources = {
        "t": lambda: pull(books, *transactions),
        "s": lambda: pull(books, *settled, first=31, last=31),
        "b": lambda: pull(books, *transactions, *settled),
        "f": lambda: toss_file(books, *records),
    }
    assert [sources[letter]().added for letter in order] == [2, 0, 0][: len(order)]
    assert (fees(books), due(books, 32), books.found()) == (270, 8730, [])


def test_a_toss_file_dates_its_lines_by_when_they_happened(books):
    record = {"orderId": "o-1", "approvedAt": march(3).isoformat(), "soldDate": "2026-03-31"}
    cancel = {"amount": -10, "payOutAmount": -10, "cancel": {"canceledAt": march(5).isoformat()}}
    (span,) = toss_file(books, record | {"amount": 10, "payOutAmount": 10}, record | cancel).spans
    assert (span.first, span.last) == (day(3), day(5))


def test_a_line_dated_far_ahead_refuses_the_file(books):
    with pytest.raises(BadFile, match="line 3, column occurred_at: 2062-03-10 is over a day ahead"):
        books.report(row(fee=300), "o-2,charge,10000,300,KRW,2062-03-10")
    assert (fees(books), spans(books)) == (0, [])


def test_a_report_goes_to_the_account_that_it_names_or_to_the_only_one(books):
    assert books.report(row("o-1") + ",txn_1", header=STRIPE).account == "stripe"
    assert books.report(row("o-2")).account == "stripe"
    assert [books.report(adyen_fee(1, m), header=ADYEN).account for m in ("EU", "US", "EU")] == [
        "EU",
        "US",
        "EU",
    ]
    assert pull(books, gateway="stripe").account == "stripe"
    assert books.report(row("o-2")).added == 0
    with refused("one of: EU, US, stripe"):
        books.report(row("o-3"))
    with pytest.raises(Invalid, match="stripe is at stripe, and this report is from adyen"):
        books.report(adyen_fee(1, "EU"), header=ADYEN, account="stripe")
    with pytest.raises(Invalid, match="the account EU's, and not US's"):
        books.report(adyen_fee(1, "EU"), header=ADYEN, account="us")


@pytest.mark.parametrize("second_account", [None, "stripe"])
def test_one_gateway_in_two_layouts_counts_each_line_once(books, second_account):
    def own(*days, **options):
        return books.report(*(row(f"o-{n}", fee=300, day=n) for n in days), **options)

    def stripe(*days, **options):
        rows = (f"{row(f'o-{n}', fee=300, day=n)},txn_{n}" for n in days)
        return books.report(*rows, header=STRIPE, **options)

    books.on(30)
    own(*range(1, 19))
    stripe(20, 21, account=second_account)
    assert stripe(*range(1, 26)).added == 5
    assert own(*range(1, 26), account=second_account).added == 0
    assert (fees(books), len({span.account for span in spans(books)})) == (
        25 * 300,
        2 if second_account else 1,
    )


@pytest.mark.parametrize(("name", "day"), [("kcp", 11), (None, 10)])
def test_a_gateways_layout_asks_before_it_joins_an_account_that_seems_anothers(books, name, day):
    books.report(row("k-1"), account=name)
    rows = [f"{row(f's-{n}', day=day)},txn_{n}" for n in range(3)]
    with refused(f"one of: {name or 'default'}"):
        books.report(*rows, header=STRIPE)
    assert books.report(*rows, header=STRIPE, account="stripe").added == 3


def test_a_mistyped_account_cannot_take_a_report_again(books):
    rows = [row(f"o-{n}", fee=300) for n in range(3)]
    books.report(*rows)
    assert books.report(*rows, row("o-9"), account="inicis").added == 1
    books.report(*(rows := [row(f"p-{n}", fee=300) for n in range(3)]), account="inicis")
    with pytest.raises(Invalid, match="the account inicis's, and not inisis's"):
        books.report(*rows, account="inisis")
    assert ({span.account for span in spans(books)}, fees(books)) == ({"inicis"}, 1800)


def test_one_gateways_report_proves_nothing_about_anothers(books):
    books.on(13)
    books.report(row("a-9", day=9), account="a")
    books.report(row("b-9", day=9), account="b")
    books.world.settle(*(a_sale(order=order, paid_at=march(10)) for order in ("a-10", "b-10", "nowhere")))
    books.world.settle(a_refund(500, "a-10"))
    books.report(row("a-10"), account="a")
    assert books.found() == [("missing_there", "a-10", -500)]
    assert unproved_days(spans(books), day(1), day(10)) == {"b": [day(10)]}
    books.report(row("b-10"), account="b")
    assert books.found() == [("missing_there", "a-10", -500), ("missing_there", "nowhere", -10_000)]
    assert unproved_days(spans(books), day(1), day(10)) == {}


def test_an_account_that_has_fallen_silent_is_no_longer_waited_for(books):
    books.on(70)
    books.report(row("old", day=1), account="old")
    books.report(row("new", day=2), account="new", last=day(69))
    assert unproved_days(spans(books), day(36), day(61)) == {"old": [day(36)]}


def test_a_report_proves_no_day_that_was_not_over_and_the_sandbox_proves_none(books):
    shop = Shop(books.world)
    shop.buy()
    books.on(11)
    books.service.pull(ANN, day(10), day(10), source=shop.sandbox)
    assert ([span.sandbox for span in spans(books)], due(books, 10)) == ([True], 0)
    assert books.report(row("real"), last=date(2026, 3, 31)).account == "default"
    books.on(32)
    assert (unproved_days(spans(books), day(10), day(11)), books.found()) == ({"default": [day(11)]}, [])


def test_an_order_charged_and_cancelled_before_its_sale_is_held_at_once(books):
    def recheck():
        return books.world.do(recheck_orders, ["o-1"], books.service.gateway_policy)

    assert recheck() == (0, 0)
    books.report(row(), row(kind="cancel"))
    books.world.settle(a_sale())
    assert (recheck(), books.held()) == ((1, 0), {("s-1", "KRW"): 10_000})
    books.world.settle(a_refund())
    assert (recheck(), books.held()) == ((0, 1), {})


def test_money_is_due_until_its_day_of_deposit(books):
    books.report(row(fee=300) + ",2026-03-20", row("typo", 5) + ",2062-03-20", header=DATED)
    assert [due(books, after) for after in (10, 19, 20)] == [9705, 9700, 0]


def test_money_with_no_day_of_deposit_is_due_for_a_week(books):
    books.report(row(fee=300), row(amount=1000, kind="refund"))
    assert [due(books, after) for after in (9, 17, 18)] == [8700, 8700, 0]


@pytest.mark.parametrize("payout_id", ["", "b-1"])
def test_money_is_not_due_after_a_payout(books, payout_id):
    books.on(13)
    rows = (
        f"{row(fee=300)},{payout_id}",
        row("o-2", 500, day=11) + ",",
        f"{row('', 9700, 'payout', day=12)},{payout_id}",
    )
    books.report(*rows, header=f"{GATEWAY_HEADER},payout_id")
    assert [due(books, after) for after in (11, 12)] == [10_200, 500]


@pytest.mark.parametrize(("credit", "left"), [(10_000, 0), (9670, 0), (5, 9995)])
def test_money_is_not_due_once_the_bank_may_have_it(books, credit, left):
    books.on(13)
    books.report(row())
    books.statement(history((12, "토스페이먼츠", credit)))
    assert due(books, 12) == left


def test_each_account_has_deposits_of_its_own(books):
    books.on(13)
    for account, amount in (("a", 10_000), ("b", 700), ("c", 30)):
        books.report(row(account, amount) + ",2026-03-12", header=DATED, account=account)
    books.statement(history((12, "토스페이먼츠", 10_000), (12, "이니시스", 700)))
    assert (books.world.balance(Account.BANK), due(books, 11)) == (10_700, 30)


def test_the_database_lets_a_line_be_completed_but_not_changed(books):
    books.report(row(fee=300))
    with pytest.raises(Exception, match="append-only"):
        books.world.do(lambda uow: uow.tx.execute("update gateway_lines set fee = 1"))
