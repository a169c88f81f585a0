"""Withdrawing and reopening through the console, the commands and the API."""

REPORT = "order_id,kind,amount,fee,currency,occurred_at\n,adjustment,700,0,KRW,2026-03-18\n,payout,2901000,0,KRW,2026-03-18"


def test_a_discrepancy_is_reopened_and_its_report_withdrawn_through_any_door(client, command, visitor):
    finance = visitor("finance-1")
    finance.upload("gateway-report", REPORT)
    imported = command("imports", "list", "--format", "json").rows[-1]
    id = imported["id"]
    assert (imported["kind"], imported["rows"]) == ("gateway_report", 2)
    assert imported["file"] in finance.open("imports").text
    (odd,) = (d["id"] for d in client.get("/v1/discrepancies").json()["data"] if d["subject"] == "adjustment")

    command("discrepancies", "reopen", odd, expect=2)
    finance.open(f"discrepancies/{odd}").submit("/resolve", reason="a bonus")
    assert "a bonus" in finance.open(f"discrepancies/{odd}").submit("/reopen").text
    reopening = client.post(f"/v1/discrepancies/{odd}/reopen?propose=true&reason=no").json()
    command("proposals", "approve", reopening["id"])
    assert client.get(f"/v1/discrepancies/{odd}").json()["status"] == "open"

    assert "-2,901,000" in command("imports", "withdraw", id).out
    assert client.post(f"/v1/imports/{id + 1}/withdraw").status_code == 404
    assert visitor("viewer").open(f"imports/{id}").form("/withdraw") is None
    finance.open(f"imports/{id}").submit("/withdraw").submit("/withdraw", reason="not ours")
    command(
        "proposals", "approve", client.post(f"/v1/imports/{id}/withdraw?propose=true&reason=no").json()["id"]
    )
    assert client.get("/v1/imports?limit=1000").json()["data"][-1]["status"] == "withdrawn"
    assert finance.open(f"imports/{id}").form("/withdraw") is None
    assert client.get(f"/v1/discrepancies/{odd}").json()["status"] == "withdrawn"
