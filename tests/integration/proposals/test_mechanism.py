"""What holds for every kind of change, shown on one that takes a fee of a tenth of a seller's balance."""

from dataclasses import dataclass
from datetime import date
from fractions import Fraction

import pytest

from settlement.application.adjustments.deciding import Choice, reject_adjustments
from settlement.application.adjustments.proposing import propose_file
from settlement.application.ports.proposals import Kind
from settlement.domain.errors import Conflict, Forbidden, Phrase
from settlement.domain.ledger import Account, Entry, Posting
from settlement.domain.money import Money
from settlement.domain.proposals import Description
from tests.integration.adjustments.support import broken_invariants
from tests.integration.adjustments.test_adjustments import an_adjustment, with_a_sale
from tests.integration.proposals.support import KIM, LEE, proposals_of, statuses
from tests.support.racing import together
from tests.support.samples import NOON, a_sale


@dataclass(frozen=True)
class Levy:
    rate: Fraction = Fraction(1, 10)
    sellers: tuple[str, ...] = ("s-1",)
    day: date = date(2026, 2, 3)


def describe(uow, levy):
    summary = Phrase("{what} of {amount}", what=Phrase("{day:%Y}", day=levy.day), amount=Money(5, "USD"))
    return Description(summary, "seller/s-1", version=str(uow.clock.today()), since=levy.day)


def apply(uow, levy, decision):
    (owed,) = (-b.amount for b in uow.ledger.balances(levy.sellers) if b.account is Account.SELLER_PAYABLE)
    fee = int(owed * levy.rate)
    postings = Posting(Account.SELLER_PAYABLE, fee, "s-1", levy.day), Posting(Account.WRITE_OFFS, -fee)
    uow.ledger.append([Entry(f"levy/{decision.proposal_id}", "levy", "KRW", NOON, postings)])


LEVY = Kind("levy", Levy, describe, apply)


@pytest.fixture
def service(world):
    return proposals_of(with_a_sale(world), LEVY)


def test_a_preview_leaves_nothing_and_a_second_person_books_it_once(world, service):
    preview = service.preview(KIM, Levy())
    assert preview.effect.sellers == [("s-1", "KRW", -900, 0)]
    assert preview.effect.accounts == [("seller_payable", "KRW", 900), ("write_offs", "KRW", -900)]
    assert (statuses(service), world.owed()) == ([], 9000)

    assert [service.propose(who, Levy(), "why", preview.fingerprint).id for who in (KIM, LEE)] == [1, 1]
    shown = service.proposal(KIM, 1)
    assert (shown.preview, shown.needs_another) == (preview, True)
    assert shown.proposal.description.summary.params == preview.description.summary.params
    touching = [list(service.proposals(KIM, touching=date(2026, 2, day))) for day in (2, 3)]
    assert touching == [[], [shown.proposal]]
    with pytest.raises(Forbidden, match="second person"):
        service.approve(KIM, 1)

    answers = together(*[lambda: service.approve(LEE, 1)] * 3)
    assert (sorted(answer.repeated for answer in answers), world.owed()) == ([False, True, True], 8100)
    with pytest.raises(Conflict, match="was approved by lee"):
        service.reject(KIM, 1, "too late")


def test_a_proposal_whose_effect_or_subject_has_changed_is_refused_and_replaced(world, service):
    seen = service.preview(KIM, Levy()).fingerprint
    service.propose(KIM, Levy(), "why")
    world.settle(a_sale(order="o-2"))
    with pytest.raises(Conflict, match="things have changed"):
        service.approve(LEE, 1)
    with pytest.raises(Conflict, match="no longer what the preview showed"):
        service.propose(KIM, Levy(), "why", seen)
    service.propose(KIM, Levy(), "why")
    with pytest.raises(Conflict, match="replaced by proposal 2"):
        service.approve(LEE, 1)

    world.clock.set(NOON.replace(day=20))
    with pytest.raises(Conflict, match="things have changed"):
        service.approve(LEE, 2)
    assert service.reject(KIM, 2, "no more").proposal.decision_reason == "no more"
    assert (statuses(service), world.owed()) == ([(1, "replaced"), (2, "rejected")], 18_000)


def test_nobody_approves_what_is_left_of_a_load_having_seen_the_whole(world, service):
    rows = {n: an_adjustment(f"a-{n}", amount=n * 100) for n in (1, 2, 3)}
    world.do(propose_file, "a.csv", rows, "kim")
    world.do(reject_adjustments, Choice(["a-2"]), "lee", "not agreed")
    assert statuses(service) == [(1, "replaced"), (2, "rejected"), (3, "proposed")]
    assert [service.proposal(LEE, id).effect.sellers[0].payable for id in (1, 2, 3)] == [-600, -200, -400]
    with pytest.raises(Conflict, match="replaced by proposal 3"):
        service.approve(LEE, 1)
    with pytest.raises(Forbidden):
        service.approve(KIM, 3)
    service.approve(LEE, 3)
    assert (world.owed(), broken_invariants(world)) == (8600, {})


def test_verify_finds_a_load_that_was_decided_behind_its_proposal(postgres_world):
    books = with_a_sale(postgres_world)
    books.do(propose_file, "a.csv", {2: an_adjustment()}, "kim")
    books.do(lambda uow: uow.adjustments.decide(["a-1"], "rejected", "lee"))
    assert list(broken_invariants(books).values()) == [["load/1"]]
