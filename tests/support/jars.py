"""Kafka and Debezium from Maven Central. `python -m tests.support.jars` fetches them ahead of time."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
POM = ROOT / "tests" / "pom.xml"
# Named for the pom's content, so that a new version is never mixed with an old one.
JARS = (
    Path(os.environ.get("TEST_JARS_DIR") or ROOT / "build" / "jars").resolve()
    / hashlib.sha256(POM.read_bytes()).hexdigest()[:12]
)
KAFKA_LIBS = JARS / "libs"
CONNECT_PLUGINS = JARS / "plugins"
FOLDER_OF_PROFILE = {"kafka": KAFKA_LIBS, "debezium": CONNECT_PLUGINS / "debezium"}
OLDEST_JAVA = 17


def java_version():
    if not shutil.which("java"):
        return 0
    banner = subprocess.run(["java", "-version"], capture_output=True, text=True).stderr
    found = re.search(r'version "(\d+)', banner)
    return int(found[1]) if found else 0


@cache
def obstacle():
    """Fetch the jars if they are missing. Return why they cannot be run, or None if they can."""
    if java_version() < OLDEST_JAVA:
        return f"Kafka needs Java {OLDEST_JAVA} or later on the PATH"
    JARS.mkdir(parents=True, exist_ok=True)
    with (JARS / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for profile, folder in FOLDER_OF_PROFILE.items():
            if not folder.exists() and (problem := _fetch(profile, folder)):
                return problem
    return None


def _fetch(profile, folder):
    if not shutil.which("mvn"):
        return "Kafka's jars need Maven (mvn) on the PATH"
    draft = JARS / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    goal = ["dependency:copy-dependencies", f"-DoutputDirectory={draft}"]
    run = subprocess.run(["mvn", "-B", "-q", "-f", POM, "-P", profile, *goal], capture_output=True, text=True)
    if run.returncode:
        return f"Maven could not fetch {profile}: {(run.stdout + run.stderr)[:500]}"
    folder.parent.mkdir(exist_ok=True)
    draft.rename(folder)
    return None


if __name__ == "__main__":
    raise SystemExit(obstacle())
