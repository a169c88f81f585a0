"""`python examples/shop`, as the README has it."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_example_shop_takes_an_order_to_the_sellers_page_and_leaves_nothing(tmp_path_factory):
    scratch, books = tmp_path_factory.mktemp("t"), tmp_path_factory.mktemp("books")
    env = {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": str(scratch), "SETTLEMENT_DATA_DIR": str(books)}
    done = subprocess.run(
        [sys.executable, "examples/shop"], cwd=ROOT, env=os.environ | env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "settlement.sale was verified: the seller gets 8,900 won" in done.stdout
    assert "page opened, and shows 8,900 won" in done.stdout
    assert [*scratch.iterdir(), *books.iterdir()] == []
