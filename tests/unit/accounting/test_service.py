from datetime import date

import pytest

from settlement.application.accounting.service import AccountingService
from settlement.domain.access import Principal, Role
from settlement.domain.accounting.invoices import exempt_part
from settlement.domain.errors import Forbidden

MARCH = date(2026, 3, 1)
# With nothing behind it, so a call that got past its check would fail otherwise.
SERVICE = AccountingService(None, None, None, None, {}, None, None)


def test_refunds_in_steps_return_the_exempt_share_exactly():
    rows = [(0, 1000), (1000, -334), (666, -333), (333, -333)]

    shares = [exempt_part(change, before, tax_free_amount=100, amount=1000) for before, change in rows]

    assert shares == [100, -34, -33, -33]


def test_a_viewer_neither_invoices_nor_closes():
    viewer = Principal("vera", Role.VIEWER)
    with pytest.raises(Forbidden):
        SERVICE.issue_invoices(viewer, MARCH)
    with pytest.raises(Forbidden):
        SERVICE.close_month(viewer, MARCH, (), "")


def test_a_sellers_key_is_refused_others_figures_before_anything_is_read():
    seller = Principal("shop", Role.VIEWER, "s-1")
    with pytest.raises(Forbidden):
        SERVICE.statements(seller, "s-2", "2026-03")
    with pytest.raises(Forbidden):
        SERVICE.journal(seller, MARCH)
