from decimal import Decimal

import pytest

from settlement.adapters.files.sellers import read_sellers
from settlement.application.errors import BadFile
from settlement.application.payouts.sellers import load_sellers
from settlement.application.ports.files import ReadOptions
from settlement.domain.payouts.sellers import BankAccount, TaxType, masked
from tests.integration.payouts.support import a_seller
from tests.support.samples import SEOUL

HEADER = "seller_id,name,bank_code,account_number,account_holder"
GOOD = "s-1,Shop,004,0012-345-678901,김하나"


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        path = tmp_path / "sellers.csv"
        path.write_text("\n".join(lines), encoding="utf-8")
        return list(read_sellers(path, ReadOptions(timezone=SEOUL)))

    return read


def test_leading_zeros_survive_and_a_repeated_row_counts_once(read):
    row = "007,=1+1,004,0012-345-678901,김하나,TRUE,0123456789,간이과세자"
    ((seller, *_),) = read(f"{HEADER},withholding,business_number,tax_type", row, row)
    assert (seller.seller_id, seller.name, seller.business_number) == ("007", "=1+1", "0123456789")
    assert seller.account == BankAccount("004", "0012345678901", "김하나")
    assert (seller.withholding, seller.tax_type) == (True, TaxType.SIMPLIFIED)


@pytest.mark.parametrize(
    ("text", "minimum"),
    [("10000", "10000"), ('"10,000원"', "10000"), ("49.90", "49.9"), ('"2500,50"', "2500.5"), ("", "0")],
)
def test_a_minimum_is_in_major_units(read, text, minimum):
    assert read(f"{HEADER},minimum_payout", f"{GOOD},{text}")[0].seller.minimum_payout == Decimal(minimum)


def test_a_seller_may_have_an_iban_or_no_account_yet(read):
    rows = read(HEADER, "s-1,A,COBADEFFXXX,de89 3704 0044 0532 0130 00,A", "s-2,B,,,")
    assert [row.seller.account for row in rows] == [("COBADEFFXXX", "DE89370400440532013000", "A"), None]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("s-2,B,4,1234567890,B,,", "bank_code: must be a code with its leading zeros"),
        ("s-2,B,,1234567890,B,,", "bank_code"),
        ("s-2,B,004,1.23457E+13,B,,", "account_number: .*losing digits"),
        ("s-2,B,004,12345****,B,,", "account_number: must be"),
        ("s-2,B,COBADEFF,DE88370400440532013000,B,,", "account_number: .*check digits"),
        ("s-2,B,004,1234567890,,,", "account_holder"),
        ("s-2,,004,1234567890,B,,", "name: is empty"),
        ("s-2,B,004,1234567890,B,maybe,", "withholding"),
        ("s-2,B,004,1234567890,B,,-10000", "minimum_payout"),
        ("s-2,B,004,1234567890,B,,10.000", "minimum_payout: .*could be"),
        ("s-1,Shop,004,1234567890,B,,", "seller_id: s-1 is on line 2 too"),
    ],
)
def test_a_bad_row_refuses_the_file_with_its_line(read, row, cause):
    with pytest.raises(BadFile, match=f"line 3, column {cause}"):
        read(f"{HEADER},withholding,minimum_payout", f"{GOOD},,", row)


def test_a_missing_or_misspelt_column_is_refused(read):
    with pytest.raises(BadFile, match="account_number: is missing"):
        read("seller_id,name,bank_code,account_holder", "s-1,A,004,A")
    with pytest.raises(BadFile, match="misspelling of withholding"):
        read(f"{HEADER},witholding", f"{GOOD},true")


def test_a_file_without_a_column_leaves_that_detail_as_it_is(office, world, read):
    office.save(a_seller(withholding=True, minimum_payout=Decimal(5_000), minimum_currency="KRW"))
    rows = read(f"{HEADER},minimum_payout", f"{GOOD},")
    assert [world.do(load_sellers, rows, "ann") for _ in "12"] == [(0, 1, 1), (0, 0, 0)]
    seller = world.do(lambda uow: uow.sellers.get(["s-1"]))["s-1"]
    assert (seller.name, seller.withholding, seller.minimum_payout) == ("Shop", True, 0)


def test_a_mask_hides_at_least_half_of_a_number():
    assert [masked("0012345678901"), masked("12345")] == ["*********8901", "***45"]


def test_a_file_without_a_header_is_refused_without_showing_an_account(read):
    with pytest.raises(BadFile, match="the headings are 's-1', 'Shop', '004', '…'"):
        read(GOOD)


@pytest.mark.parametrize(("cells", "currency"), [("50,usd", "USD"), ("10000원,", "KRW"), ("10000,", None)])
def test_a_minimum_has_the_currency_that_its_row_gives(read, cells, currency):
    (row,) = read(f"{HEADER},minimum_payout,minimum_currency", f"{GOOD},{cells}")
    assert row.seller.minimum_currency == currency
