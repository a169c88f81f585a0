"""A dump holds no number, whichever key it is under, and a wrong key stops only what needs one."""

import re
import subprocess
from hashlib import sha256

import psycopg
import pytest

from settlement.adapters.postgres.embedded.server import program_path
from settlement.adapters.postgres.keyring import KEY_FILE, Keyring
from settlement.application.ports.event_bus import Message
from settlement.application.ports.inbox import Parked
from settlement.application.transactions import transact
from settlement.domain.errors import Conflict
from settlement.domain.secrecy import kept_failure, kept_file_name, kept_reason
from settlement.entrypoints.container import open_container
from tests.integration.operations.test_upgrades import DUMPS, query
from tests.integration.payouts.marketplace import SELLERS, Marketplace
from tests.support.databases import ENCRYPTION_KEY, KEYRING, scratch_database, url_of

OTHER_KEY = "a7" * 32
FIRST, SECOND, CHANGED = "00123456789012", "110987654321", "3333017654329"
OURS, IN_A_LINE, IN_A_LETTER, RESIDENT = "140012345670", "356099887766", "777123409876", "9001011234567"
PLANTED = FIRST, SECOND, CHANGED, OURS, IN_A_LINE, IN_A_LETTER, RESIDENT
LETTER = f'{{"refund_account": "{IN_A_LETTER}"}}'


def dump(url):
    return subprocess.run([program_path("pg_dump"), url], check=True, capture_output=True, text=True).stdout


def found_in(text, numbers):
    """As typed, with separators, as the bytes of a binary column, or as a plain hash."""
    return [
        number
        for number in numbers
        if re.search("[- ]?".join(number), text)
        or number.encode().hex() in text
        or re.search(rf"\b{sha256(number.encode()).hexdigest()[:6]}", text)
    ]


def park(value):
    with open_container() as app:
        letter = Parked("intake", Message("order.completed", "o-9", value.encode()), "bad")
        transact(app.core.begin, lambda uow: uow.dead_letters.park([letter]))


@pytest.fixture
def market(app, command, environment, key_for, tmp_path):
    """With a run that is sent and not yet paid, and a number in each place that takes one."""
    market = Marketplace(command, environment, key_for, tmp_path, app.core.clock().today())
    person = f"s2,두리,088,{SECOND},이두리,true,{RESIDENT[:6]}-{RESIDENT[6:]}"
    command("sellers", "load", market.file("s.csv", f"{SELLERS},business_number", person))
    market.sell(("o-1", "s1", 1_000_000), ("o-2", "s2", 10_000_000))
    market.run = market.approved()
    market.sent = market.send(market.run).rows
    command("sellers", "load", market.file("s.csv", SELLERS, f"s1,하나,090,{CHANGED},김하나,false"))
    day = f"{market.today:%y%m%d}"
    statement = (
        f":20:1\n:25:{OURS}\n:28C:1\n:60F:C{day}KRW9000,\n"
        f":61:{day}D1000,NTRF{IN_A_LINE}\n:86:김하나 356-099-887766\n:62F:C{day}KRW7000,"
    )
    command("reconcile", "bank", market.file(f"거래내역_{OURS}.sta", statement), expect=1)
    park(LETTER)
    command("sellers", "hold", "s2", "--reason", f"계좌 {CHANGED}, {RESIDENT[:6]}-{RESIDENT[6:]}")
    command("sellers", "release", "s2", "--reason", f"account {FIRST} is right")
    return market


def readable(market, command):
    """What needs the key, as it reads."""
    for file in market.folder.glob(f"*{market.run}*"):
        file.unlink()
    market.send(market.run)
    (file,) = market.folder.glob(f"*{market.run}*")
    return (
        file.read_bytes(),
        market.rows("discrepancies", "recheck", expect=1),
        market.rows("discrepancies", "bank-lines"),
        market.rows("tax", "withholding", f"{market.today:%Y-%m}"),
        command("dead-letters", "show", 1).out,
    )


def test_no_dump_holds_a_number_and_a_retired_key_opens_an_old_one(
    market, command, environment, postgres, database_url
):
    backup, before = dump(database_url), readable(market, command)
    assert found_in(backup, PLANTED) == []
    assert sha256(f"order.completed\0{LETTER}".encode()).hexdigest() not in backup
    assert found_in(str(before), PLANTED) == [FIRST, SECOND, IN_A_LETTER]

    environment.setenv("SETTLEMENT_ENCRYPTION_KEY", OTHER_KEY)
    assert "missing or wrong" in command("encryption", "rotate", expect=2).err
    environment.setenv("SETTLEMENT_RETIRED_ENCRYPTION_KEYS", ENCRYPTION_KEY)
    assert "encryption rotate" in command("doctor", expect=1).err
    command("encryption", "rotate")
    assert "nothing was changed" in command("encryption", "rotate").err

    environment.delenv("SETTLEMENT_RETIRED_ENCRYPTION_KEYS")
    rotated = dump(database_url)
    assert f".{KEYRING.newest().id}." in backup
    assert f".{KEYRING.newest().id}." not in rotated
    assert found_in(rotated, PLANTED) == []
    assert readable(market, command) == before
    command("payouts", "paid", market.sent[0]["payout_id"])  # its frozen account is written back unchanged
    command("verify")
    with pytest.raises(psycopg.Error, match="bank_lines"):
        query(database_url, "update bank_lines set description = ''")

    with scratch_database(postgres) as name:
        url = url_of(postgres, name)
        subprocess.run([program_path("psql"), "-q", url], input=backup.encode(), check=True)
        environment.setenv("SETTLEMENT_DATABASE_URL", url)
        environment.setenv("SETTLEMENT_RETIRED_ENCRYPTION_KEYS", f"{'0' * 64}, {ENCRYPTION_KEY}")
        assert readable(market, command) == before


def test_a_wrong_or_missing_key_stops_only_what_needs_a_number(market, command, environment, database_url):
    market.sell(("o-3", "s2", 50_000))
    unsent = market.approved()
    stored = "select array(select s::text from sellers s), array(select p::text from payouts p)"
    lists, before = (
        [market.rows(kind, "list") for kind in ("payouts", "dead-letters")],
        query(database_url, stored),
    )

    for order, key in enumerate((OTHER_KEY, "")):
        environment.setenv("SETTLEMENT_ENCRYPTION_KEY", key)
        market.sell((f"late-{order}", "s1", 10_000))
        command("verify")
        command("bank", "accounts")
        assert [market.rows(kind, "list") for kind in ("payouts", "dead-letters")] == lists
        assert [row["account_number"] for row in market.rows("sellers", "list")] == [
            "*********4329",
            "********4321",
        ]
        for refused in (
            market.send(unsent, expect=2),
            market.send(market.run, expect=2),
            command("sellers", "load", market.folder / "s.csv", expect=2),
        ):
            assert f"missing or wrong: the books use key {KEYRING.newest().id}" in refused.err
        assert "SETTLEMENT_ENCRYPTION_KEY" in command("doctor", expect=1).err
        assert query(database_url, stored) == before

    park(LETTER + " ")  # a bad message does not hold up the good ones behind it
    assert found_in(dump(database_url), PLANTED) == []
    environment.setenv("SETTLEMENT_ENCRYPTION_KEY", ENCRYPTION_KEY)
    assert command("dead-letters", "show", 2).out == LETTER + " "


def test_a_mask_is_never_sent_for_the_number(app, command, environment, key_for, tmp_path):
    market = Marketplace(command, environment, key_for, tmp_path, app.core.clock().today())
    market.sell(("o-1", "s1", 1_000_000))
    environment.setenv("SETTLEMENT_ENCRYPTION_KEY", OTHER_KEY)
    run = market.approved()
    assert "missing or wrong" in market.send(run, expect=2).err
    environment.setenv("SETTLEMENT_ENCRYPTION_KEY", ENCRYPTION_KEY)
    market.send(run)
    assert FIRST.encode() in next(tmp_path.glob(f"*{run}*")).read_bytes()


def test_released_books_are_encrypted_once_there_is_a_key(empty_database_url, command, environment):
    url = empty_database_url
    subprocess.run([program_path("pg_restore"), "-O", f"--dbname={url}", DUMPS / "0013.dump"], check=True)
    environment.setenv("SETTLEMENT_DATABASE_URL", url)
    with psycopg.connect(url) as connection:
        connection.execute(f"update sellers set business_number = '{RESIDENT}'")
    in_lines = query(url, r"select substring(description from '\d{3}-?\d{3}-?\d{6}') from bank_lines")
    numbers = [RESIDENT, *(number for (number,) in query(url, "select account_number from sellers"))]
    numbers += {number.replace("-", "") for (number,) in in_lines if number}
    released = dump(url)
    assert found_in(released, numbers) == numbers

    environment.delenv("SETTLEMENT_ENCRYPTION_KEY")
    assert "SETTLEMENT_ENCRYPTION_KEY: is not set" in command("migrate", expect=2).err
    assert query(url, "select version_num from alembic_version") == [("0013",)]

    environment.setenv("SETTLEMENT_ENCRYPTION_KEY", OTHER_KEY)
    command("migrate")
    assert found_in(dump(url), numbers) == []
    query(url, "select 1; checkpoint")
    files = "select encode(pg_read_binary_file(pg_relation_filepath(name)), 'escape') from unnest('{sellers,payouts,bank_lines}'::regclass[]) name"
    assert found_in(str(query(url, files)), numbers) == []
    assert {row["business_number"] for row in command("sellers", "list", "--format=json").rows} == {
        "*********4567"
    }


def test_the_embedded_keyring_keeps_every_key_in_a_private_file(tmp_path):
    running = Keyring(folder=tmp_path)
    old = running.to_encrypt_with().encrypt(b"old")
    new = Keyring(folder=tmp_path).to_encrypt_with()
    assert (running.decrypt(old), running.decrypt(new.encrypt(b"new"))) == (b"old", b"new")
    assert running.newest().id == new.id
    assert (tmp_path / KEY_FILE).stat().st_mode & 0o777 == 0o600
    with pytest.raises(Conflict, match="altered"):
        running.decrypt(old[:14] + old[14:].swapcase())


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("거래내역_110-123-456789_20260301.xls", "거래내역_********6789_20260301.xls"),
        ("20260301-20260331.csv", "20260301-20260331.csv"),
        ("export_2026-03-01_20260331235959.csv", "export_2026-03-01_20260331235959.csv"),
    ],
)
def test_a_file_keeps_its_dates_and_loses_its_account_number(name, kept):
    assert kept_file_name(name) == kept


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("110-123-456789로 보냄", "********6789로 보냄"),
        ("국민은행 110 123 456789", "국민은행 ********6789"),
        ("Account no. 110123456789 2026-10-05", "Account no. ********6789 2026-10-05"),
        ("900101-1234567, 9001011234568", "*********4567, *********4568"),
        ("to DE89 3704 0044 0532 0130 00", "to ******************3000"),
        ("bank says order 110-123-456789 failed", None),
        ("2026100512345678, 20261005-0001234, 123-1234567-1234567, ORD-2026-1005-0001", None),
        ("계좌로 1,500,000,000원, 1500000000원, 220-81-62517, 2026-10-05 14:00", None),
    ],
)
def test_a_reason_keeps_ids_and_amounts_but_no_account_or_person(typed, kept):
    assert kept_reason(typed) == (kept or typed)


def test_a_failure_keeps_only_its_orders_long_number():
    said = "order 2026100512345678, amount: '{}' is wrong"
    assert kept_failure(said.format(IN_A_LETTER), "2026100512345678") == said.format("********9876")


def test_a_letter_that_was_parked_without_the_key_is_known_again_with_it(app, environment):
    environment.setenv("SETTLEMENT_ENCRYPTION_KEY", OTHER_KEY)
    park(LETTER)
    park(LETTER)
    environment.setenv("SETTLEMENT_ENCRYPTION_KEY", ENCRYPTION_KEY)
    parked, other = (Message("order.completed", "o-9", value) for value in (LETTER.encode(), b"{}"))

    with app.core.begin() as uow:
        assert len(uow.dead_letters.open_letters(0, 9)) == 1
        assert uow.dead_letters.without_parked("intake", [parked, other]) == [other]
