"""The release that "before" means, installed into an environment of its own."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.results import Skipped

COMMIT = "0906162"
ROOT = Path(__file__).parent.parent
ENVIRONMENT = ROOT / "build" / f"before-{COMMIT}"


def installed_python() -> Path:
    """Installs on first use, with today's libraries, so that only our own code differs."""
    python, finished = ENVIRONMENT / "bin" / "python", ENVIRONMENT / ".installed"
    if not finished.exists():
        with TemporaryDirectory() as folder:
            source = Path(folder) / "settlement.tar"
            _export(source)
            subprocess.run([sys.executable, "-m", "venv", "--clear", ENVIRONMENT], check=True)
            pip = python, "-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"
            subprocess.run([*pip, "--constraint", ROOT / "constraints.txt", source], check=True)
        finished.touch()
    return python


def _export(archive: Path) -> None:
    try:
        subprocess.run(["git", "archive", "-o", archive, COMMIT], cwd=ROOT, check=True, capture_output=True)
    except (FileNotFoundError, subprocess.CalledProcessError) as error:
        raise Skipped(f"git finds no commit {COMMIT} here to compare with") from error
