"""Starts settlement on a scratch database and the shop beside it, and goes through one order."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import httpx
from shop import Shop

CONTRACTS = Path(__file__).resolve().parents[1] / "contracts.toml"
SETTLEMENT = [sys.executable, "-m", "settlement"]
PATIENCE_SECONDS = 60


def client(**options: object) -> httpx.Client:
    return httpx.Client(timeout=PATIENCE_SECONDS, trust_env=False, **options)


@contextmanager
def scratch_settlement() -> Iterator[tuple[httpx.Client, httpx.Client]]:
    """An admin's client, and the shop's. None of your own settings or books is used."""
    with TemporaryDirectory() as folder:
        env = {
            name: value for name, value in os.environ.items() if not name.upper().startswith("SETTLEMENT_")
        }
        env |= {"SETTLEMENT_DATA_DIR": folder, "SETTLEMENT_WEBHOOK_PRIVATE_HOSTS": "127.0.0.1"}
        server = subprocess.Popen(
            [*SETTLEMENT, "serve", "--port", "0"], env=env, stderr=subprocess.PIPE, text=True
        )
        try:
            url = address_of(server)

            def client_as(role: str) -> httpx.Client:
                create = [*SETTLEMENT, "keys", "create", "--name", role, "--role", role]
                key = subprocess.check_output(create, env=env, text=True).strip()
                return client(base_url=url, headers={"Authorization": f"Bearer {key}"})

            with client_as("admin") as admin, client_as("shop") as backend:
                yield admin, backend
        finally:
            server.terminate()
            server.wait()


def address_of(server: subprocess.Popen[str]) -> str:
    said = []
    for line in server.stderr:
        if '"serving"' in line:
            Thread(target=server.stderr.read, daemon=True).start()  # a full pipe would stop the server
            return json.loads(line)["url"]
        said.append(line)
    sys.exit(f"settlement did not start:\n{''.join(said)}")


def set_up(admin: httpx.Client, shop: Shop) -> None:
    """What an admin does once."""
    admin.post("/v1/contracts/file", content=CONTRACTS.read_bytes()).raise_for_status()
    endpoint = {"url": f"{shop.url}/hooks", "types": ["settlement.*", "payout.*"]}
    shop.webhook_secret = (
        admin.post("/v1/webhook-endpoints", json=endpoint).raise_for_status().json()["secret"]
    )


def tour(shop: Shop) -> None:
    shop.register_seller()
    print("1. The shop registered a seller.")
    with client(base_url=shop.url, follow_redirects=True) as browser:
        browser.post("/buy").raise_for_status()
        print("2. A buyer paid 10,000 won through the sandbox gateway, and confirmed the purchase.")
        event = shop.news.get(timeout=PATIENCE_SECONDS)
        amount, day = f"{event['data']['seller_amount']:,}", event["data"]["settlement_date"]
        print(f"3. The webhook {event['type']} was verified: the seller gets {amount} won on {day}.")
        if amount not in browser.get("/my-money").raise_for_status().text:
            sys.exit(f"The seller's page does not show {amount} won.")
        print(f"4. The seller's page opened, and shows {amount} won.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stay", action="store_true", help="keep the shop open for your browser")
    stay = parser.parse_args().stay
    with suppress(KeyboardInterrupt), scratch_settlement() as (admin, backend), Shop(backend) as shop:
        set_up(admin, shop)
        Thread(target=shop.serve_forever, daemon=True).start()
        tour(shop)
        if stay:
            print(f"The shop is open at {shop.url}. Ctrl-C stops it, and deletes its books.", flush=True)
        while stay:
            print("Verified:", shop.news.get()["type"], flush=True)


if __name__ == "__main__":
    main()
