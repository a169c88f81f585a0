from contextlib import closing

import pytest

from tests.contract.payouts.toss_stand_in import SECRET_KEY, SECURITY_KEY, TossStandIn


@pytest.fixture
def toss(monkeypatch):
    with closing(TossStandIn()) as stand_in:
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("SETTLEMENT_TOSS_PAYOUTS_URL", stand_in.url)
        monkeypatch.setenv("SETTLEMENT_TOSS_PAYOUTS_SECRET_KEY", SECRET_KEY)
        monkeypatch.setenv("SETTLEMENT_TOSS_PAYOUTS_SECURITY_KEY", SECURITY_KEY)
        yield stand_in


@pytest.fixture
def payer(monkeypatch):
    monkeypatch.setenv("SETTLEMENT_PAYER_NAME", "장터 & Co")
    monkeypatch.setenv("SETTLEMENT_PAYER_BANK_CODE", "088")
    monkeypatch.setenv("SETTLEMENT_PAYER_ACCOUNT_NUMBER", "010-000-123456")
    return monkeypatch


@pytest.fixture
def approved_run(command, key_for, environment, tmp_path):
    """Takes the texts of a sellers file and of opening balances, and gives the id of their run."""

    def approve(sellers, opening):
        (tmp_path / "sellers.csv").write_text(sellers)
        (tmp_path / "opening.csv").write_text(opening)
        command("sellers", "load", tmp_path / "sellers.csv")
        command("opening", "load", tmp_path / "opening.csv", "--as-of", "2026-03-01")
        run_id = command("payouts", "draft", "--format", "json").rows[0]["run_id"]
        environment.setenv("SETTLEMENT_API_KEY", key_for("finance"))
        command("payouts", "approve", run_id)
        return run_id

    return approve
