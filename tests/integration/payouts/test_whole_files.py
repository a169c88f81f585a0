import resource
import signal
import stat
from contextlib import contextmanager

import pytest

from settlement.application.ports.rail import BankFile
from settlement.domain.errors import Invalid
from settlement.entrypoints.cli.commands.accounting import destination
from settlement.entrypoints.cli.commands.payouts import _write
from settlement.entrypoints.cli.whole_files import OWNER_ONLY, whole_file

ROOM = 1_000_000
TOO_MUCH = b"x" * 2 * ROOM


@contextmanager
def little_room():
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (ROOM, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_bank_file_that_does_not_fit_leaves_nothing_and_can_be_written_later(tmp_path):
    file = BankFile("run.csv", "text/csv", TOO_MUCH)
    with pytest.raises(Invalid, match="cannot be written"), little_room():
        _write(file, tmp_path)
    assert list(tmp_path.iterdir()) == []
    assert _write(file, tmp_path).read_bytes() == TOO_MUCH


def test_a_report_that_does_not_fit_leaves_the_earlier_one(tmp_path):
    path = tmp_path / "report.csv"
    path.write_text("earlier")
    with pytest.raises(Invalid, match="cannot write"), little_room(), destination(path) as out:
        out.write(TOO_MUCH)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


def test_a_replaced_file_keeps_its_links_and_permissions(tmp_path):
    path, link = tmp_path / "report.csv", tmp_path / "latest.csv"
    path.touch(0o600)
    link.symlink_to(path)
    with whole_file(link) as out:
        out.write(b"new")
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode), link.is_symlink()) == ("new", 0o600, True)


def test_a_private_file_is_private_even_if_it_replaces_one_that_others_could_read(tmp_path):
    path = tmp_path / "income.xlsx"
    path.touch()
    path.chmod(0o644)
    with destination(path, OWNER_ONLY) as out:
        out.write(b"resident numbers")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
