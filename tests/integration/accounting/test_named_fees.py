"""Further fees, promotions and listed categories, from the doors to the month's papers."""

from dataclasses import replace
from datetime import date
from fractions import Fraction

import pytest

from settlement.application.settling.recording import record
from settlement.application.settling.suspense import retry_waiting, void_sale
from settlement.domain.errors import Conflict, Invalid
from settlement.domain.events import ORDER_COMPLETED, new_event
from settlement.domain.ledger import Account, Entry, Posting
from settlement.domain.settling.contracts import Fee, MethodFee
from settlement.domain.settling.fee_lines import FeeLine
from settlement.domain.settling.promotions import Promotion
from settlement.domain.settling.settlements import fee_postings
from tests.integration.accounting.support import APRIL, MARCH, at, picked
from tests.integration.adjustments.support import broken_invariants
from tests.integration.adjustments.test_corrections import assert_clean, correct
from tests.support.damage import tamper
from tests.support.samples import NOON, a_contract, a_refund, a_sale
from tests.support.shop import Shop, a_line

PAYMENT = Fee(
    name="payment",
    rate=Fraction(3, 100),
    base="paid",
    on_refund="kept",
    by_method=(MethodFee("bank_transfer", Fraction(15, 1000)),),
)
INSURANCE = Fee(name="보험료", fixed=500, vat="none")
CONTRACT = a_contract(vat="on_top", fees=(PAYMENT, INSURANCE))
SPRING = Promotion(
    name="spring", currency="KRW", fee_rate=Fraction(3, 100), effective_from=MARCH, until=date(2026, 3, 10)
)


def test_each_fee_has_its_own_line_in_every_paper(books, command, client, tmp_path):
    books.agree(CONTRACT)
    books.settle(a_sale(100_000, payment_method="card"), a_refund(50_000))
    books.clock.set(at(4, 2))

    fees = [
        {"name": "commission", "amount": 10_000, "tax": 1000},
        {"name": "payment", "amount": 3000, "tax": 300},
        {"name": "보험료", "amount": 500, "tax": 0},
    ]
    assert command("settlements", "--format", "json").rows[0]["fees"] == fees
    assert client.get("/v1/settlements").json()["data"][0]["fees"] == fees

    lines = books.statement(MARCH, date(2026, 3, 31))[1:-1]
    assert picked(lines, "kind", "description", "fee", "vat", "other", "balance") == [
        ("sale", None, -10_000, -1000, 0, 89_000),
        ("fee", "payment", -3000, -300, 0, 85_700),
        ("fee", "보험료", -500, 0, 0, 85_200),
        ("refund", None, 5000, 500, 0, 40_700),
        ("fee", "보험료", 250, 0, 0, 40_950),
    ]
    assert "Payment fee" in command("statement", "s-1", "2026-03").out
    page = command("statement", "s-1", "2026-03", "--language", "ko", "--format", "html").out
    assert '판매 수수료</th><td class="n">−5,000' in page
    assert '부가세 (결제 수수료)</th><td class="n">−300' in page

    _, sale, refund = client.get("/v1/explanations/orders/o-1").json()["sections"]
    assert ("Payment fee", 3000, "100,000 × 3%, rounded down") in picked(
        sale["steps"], "label", "value", "working"
    )
    assert ("payment", 0, "kept") in picked(refund["steps"], "fee_name", "value", "rule")
    assert "결제 수수료" in command("explain", "o-1", "--language", "ko").out

    (invoice,) = command("invoices", "issue", "2026-03", "--format", "json").rows
    assert picked([invoice], "taxable_fee", "vat", "untaxed_fee", "vat_moved") == [(8000, 800, 250, 0)]
    by_fee = command("invoices", "list", "--by-fee", "--language", "ko", "--format", "json").rows
    assert picked(by_fee, "description", "amount", "vat") == [
        *(("판매 수수료", 5000, 500), ("결제 수수료", 3000, 300), ("보험료", 250, 0))
    ]
    assert client.get("/v1/invoices").json()["data"][0]["fees"] == invoice["fees"]

    journal = command("journal", "2026-03", "--format", "json").rows
    earned = [row for row in journal if (row["kind"], row["account"]) == ("sale", "fee_revenue")]
    assert picked(earned, "fee_name", "memo", "credit") == [
        *((None, "Sale", 10_000), ("payment", "Sale (Payment fee)", 3000), ("보험료", "Sale (보험료)", 500))
    ]
    assert_clean(books)
    assert books.close().closed
    command("verify")
    tamper(books.database, """update invoices set further = '[["payment", 3000, 300]]'""")
    assert "보험료 is off by -250" in command("verify", expect=1).out


def test_a_named_fee_that_is_on_no_sale_is_one_line(books):
    postings = (
        Posting(Account.SELLER_PAYABLE, 550, "s-1", MARCH),
        *fee_postings(FeeLine("store", 500, 50), "s-1"),
    )
    books.do(lambda uow: uow.ledger.append([Entry("store/1", "monthly_fee", "KRW", NOON, postings)]))
    books.clock.set(at(4, 2))
    assert picked(books.statement(MARCH, APRIL)[1:-1], "description", "amount") == [("store", -550)]
    assert books.invoice()[0].figures.further == (("store", 500, 50),)


def test_a_correction_moves_a_fee_to_its_new_vat_and_a_void_returns_what_was_kept(books):
    books.agree(CONTRACT)
    books.settle(*(a_sale(100_000, order=id, payment_method="card") for id in ("o-1", "o-2")))
    books.settle(a_refund(100_000, order="o-2"))
    books.do(void_sale, a_sale(order="o-2").key, "tester", "a test order")
    assert books.owed() == 85_200
    books.clock.set(at(4, 2))
    books.invoice()

    correct(books, a_contract(vat="on_top", fees=(replace(PAYMENT, vat="none"),)))
    books.clock.set(at(5, 2))

    assert books.owed() == 86_000
    (april,) = books.invoice(APRIL)
    assert april.figures == (-3000, -300, 2500, 0, (("payment", 0, -300), ("보험료", -500, 0)))


@pytest.mark.parametrize(
    "damage",
    [
        "update postings set fee_name = '' where fee_name = 'payment'",
        """update settlements set further = '[["payment", 299, 30], ["보험료", 501, 0]]'""",
    ],
)
def test_the_night_finds_an_amount_under_the_wrong_fee_and_repairs_it(books, damage):
    books.agree(CONTRACT)
    books.settle(a_sale(payment_method="card"))
    tamper(books.database, damage)
    assert "(payment)" in str(broken_invariants(books))
    books.reconcile()
    assert broken_invariants(books) == {}


def test_a_promotion_is_loaded_ended_and_corrected_as_a_contract_is(books, command, client):
    books.agree(a_contract(), SPRING)
    books.clock.set(at(3, 17))
    books.settle(a_sale(paid_at=NOON, at=at(3, 17)), a_sale(order="o-2", paid_at=at(3, 11), at=at(3, 17)))
    assert books.owed() == 9700 + 9000
    assert "spring: 3% in place of 10%" in command("explain", "o-1").out
    listed = command("contracts", "promotions", "--format", "json").rows
    assert picked(listed, "name", "from", "fee_rate") == [("spring", "2026-03-01", "3%")]
    assert client.get("/v1/promotions").json()["data"] == listed

    longer, shorter = (replace(SPRING, until=date(2026, 3, day)) for day in (11, 9))
    for reaching_back in longer, shorter, replace(SPRING, sellers=("s-2",)):
        with pytest.raises(Conflict, match='promotion "spring" would change sales'):
            books.agree(reaching_back)
    with pytest.raises(Conflict, match="would both cover"):
        books.agree(replace(SPRING, name="other"))
    assert books.agree(replace(SPRING, effective_from=date(2026, 3, 5))) == 1

    correct(books, longer)
    assert books.owed() == 9700 + 9700
    correct(books, a_contract(20))
    assert books.owed() == 9700 + 9700
    correct(books, replace(longer, sellers=("s-2",)))
    assert books.owed() == 8000 + 8000


def test_a_sale_that_has_no_price_is_refused_at_every_door_or_waits(books, client):
    books.settle(early := a_sale(category="fashon", payment_method="card"))
    listing = replace(CONTRACT, all_categories=("fashion",))
    books.agree(listing)
    assert retry_waiting(books.begin, "tester") == 0
    assert "'fashon' is not among the categories" in books.waits()[0].reason
    assert books.do(record, [early], "tester", from_outside=True) == [False]

    sent = {"order_id": "o-2", "seller_id": "s-1", "amount": 1, "currency": "KRW", "completed_at": str(NOON)}
    for more, field in ({"category": "fashon"}, "category"), ({"category": "Fashion"}, "payment_method"):
        answer = client.post("/v1/sales", json=sent | more)
        assert (answer.status_code, field in answer.text) == (422, True)
    event = new_event(ORDER_COMPLETED, "o-3", "o-3", NOON, replace(early, order_id="o-3"))
    books.do(lambda uow: uow.outbox.add([event]))
    books.deliver()
    assert "fashon" in books.letters()[0].parked.reason
    shop = Shop(books)  # which loads a contract of its own
    books.agree(listing)
    with pytest.raises(Invalid, match=r"lines\.0\.category"):
        shop.place(a_line(category="fashon"), order="o-4")

    with pytest.raises(Invalid, match="fashon"):
        books.agree(replace(SPRING, categories=("fashon",)))

    books.settle(a_sale(order="o-5", category="fashion", payment_method="card"))
    books.agree(replace(listing, all_categories=("fashion", "fashon")))
    assert retry_waiting(books.begin, "tester") == 1
