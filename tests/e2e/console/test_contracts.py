"""Contracts and promotions with no file, from an empty database on."""

import pytest

from settlement.adapters.files.contracts import ContractShape, FeeShape, PromotionShape, ScheduleShape
from settlement.application.access.people import add_person
from settlement.application.transactions import transact
from settlement.domain.access import Role
from settlement.entrypoints.console.terms_forms import GROUPS
from tests.e2e.console.support import Page, sell, value
from tests.support.databases import scratch_database, url_of
from tests.support.samples import a_sale

FIRST = {
    "name": "<b>standard</b>",
    "currency": "krw",
    "fee_rate": "10%",
    "fee_max": "50,000",
    "all_categories": 'food, ""',
    "schedule.cycle": "monthly",
    "schedule.days": "15, 31",
    "categories.1.category": "Books",
    "categories.1.fee_rate": "5%",
    "fees.1.name": "payment",
    "fees.1.rate": "3%",
    "by_method.1.fee": "payment",
    "by_method.1.method": "transfer",
    "by_method.1.rate": "1.5%",
    "tiers.1.from": "50,000,000",
    "tiers.1.fee_rate": "8%",
    "monthly_fees.1.name": "store",
    "monthly_fees.1.amount": "50000",
}


@pytest.fixture
def database_url(postgres, migrated_template):
    with scratch_database(postgres, migrated_template) as name:
        yield url_of(postgres, name)


@pytest.fixture
def ann(app, visitor):
    transact(app.core.begin, lambda uow: add_person(uow, "ann", Role.FINANCE, "unused", "tester"))
    return visitor("ann")


def editor(person):
    (link,) = person.open("contracts").tree.xpath("//h3/a/@href")
    return Page(person, person.client.get(link))


def test_the_forms_have_every_key_of_a_file():
    def keys(*shapes):
        return {field.alias or name for shape in shapes for name, field in shape.model_fields.items()}

    def offered(kind):
        groups = GROUPS[kind]
        return {group.name for group in groups} | {f.key.rpartition(".")[2] for g in groups for f in g.fields}

    assert keys(ContractShape, ScheduleShape, FeeShape) <= offered("contract")
    assert keys(PromotionShape) <= offered("promotion")


def test_a_contract_is_made_and_then_corrected_and_a_stale_form_is_refused(app, ann):
    slip = ann.open("contracts/new").submit("/new", **FIRST | {"by_method.1.fixed": "1.5"})
    assert slip.notice.startswith("Further fees by payment method 1, Fixed fee: ")
    assert slip.tree.xpath("//*[@aria-invalid]/@name") == ["by_method.1.fixed"]
    preview = slip.submit("/new", **{"by_method.1.fixed": ""})
    assert value(app, "select count(*) from contracts") == 0

    listed = preview.submit("/new")

    assert listed.notice == "Contracts changed: 1. Waiting rows settled: 0."
    for words in "<b>standard</b>", "Bank transfer: 1.5%", "8% for a whole month", "50,000 KRW a month":
        assert words in listed.text
    assert "in force already" in editor(ann).submit("/new").notice  # so the form lost nothing
    stale_form, stale_preview = editor(ann), editor(ann).submit("/new", fee_rate="11%")
    editor(ann).submit("/new", fee_rate="12%").submit("/new")
    for refused in stale_form.submit("/new", fee_rate="11%"), stale_preview.submit("/new"):
        assert (refused.status, "have changed since you saw them" in refused.notice) == (409, True)

    sell(app, a_sale(100_000, payment_method="card"))
    preview = editor(ann).submit("/new", fee_rate="9%")
    assert "s-1 Commission −3,000 −300 3,300 KRW" in preview.text
    proposed = preview.submit("/new", reason="agreed in March")
    assert (proposed.response.url.path, "Commission 9%" in proposed.text) == ("/console/corrections/1", True)
    assert "Commission 12%" in ann.open("contracts").text


def test_a_promotion_is_made_and_a_file_is_tried(app, ann):
    typed = {
        "name": "autumn",
        "currency": "KRW",
        "fee_rate": "3%",
        "from": "2026-10-01",
        "until": "2026-10-15",
    }
    listed = (
        ann.open("contracts/new", kind="promotion").submit("/new", sellers="s-1, s-2", **typed).submit("/new")
    )
    assert "s-1 , s-2 Commission 3% Period 1 Oct 2026 – 15 Oct 2026" in listed.text
    assert "would both cover" in editor(ann).submit("/new", name="fall").notice

    assert ann.open("contracts/try").submit("/try", file=("a.csv", b"order,seller")).status == 422
    file = "a.toml", b'[[contract]]\nname = "a"\ncurrency = "KRW"\nfee_rate = "1%"'
    assert "No fee of the past" in ann.open("contracts/try").submit("/try", file=file).text
    assert value(app, "select count(*) from contracts") == 0
