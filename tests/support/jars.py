"""Kafka, Debezium and Apicurio from Maven Central. `python -m tests.support.jars` fetches them ahead of time."""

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
# A release that Maven Central has as a runnable archive.
APICURIO_VERSION = "2.3.1.Final"
APICURIO = JARS / f"apicurio-{APICURIO_VERSION}" / f"apicurio-registry-app-{APICURIO_VERSION}-runner.jar"


@cache
def java_version():
    if not shutil.which("java"):
        return 0
    banner = subprocess.run(["java", "-version"], capture_output=True, text=True).stderr
    found = re.search(r'version "(\d+)', banner)
    return int(found[1]) if found else 0


@cache
def obstacle():
    """Fetch Kafka's and Debezium's jars if they are missing. Return why they cannot be run, or None."""
    for profile, folder in FOLDER_OF_PROFILE.items():
        if problem := _fetch(folder, "-P", profile, "dependency:copy-dependencies"):
            return problem
    return None


@cache
def registry_obstacle():
    artifact = f"io.apicurio:apicurio-registry-app:{APICURIO_VERSION}:tar.gz:all"
    return _fetch(APICURIO.parent, "dependency:copy", f"-Dartifact={artifact}")


def _fetch(folder, *goal):
    if java_version() < OLDEST_JAVA:
        return f"{folder.name} needs Java {OLDEST_JAVA} or later on the PATH"
    JARS.mkdir(parents=True, exist_ok=True)
    with (JARS / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if folder.exists():
            return None
        if not shutil.which("mvn"):
            return "the jars need Maven (mvn) on the PATH"
        draft = JARS / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        maven = ["mvn", "-B", "-q", "-f", POM, *goal, f"-DoutputDirectory={draft}"]
        run = subprocess.run(maven, capture_output=True, text=True)
        if run.returncode:
            return f"Maven could not fetch {folder.name}: {(run.stdout + run.stderr)[:500]}"
        for archive in list(draft.glob("*.tar.gz")):
            subprocess.run(["tar", "-xzf", archive, "-C", draft], check=True)
            archive.unlink()
        folder.parent.mkdir(exist_ok=True)
        draft.rename(folder)
    return None


if __name__ == "__main__":
    raise SystemExit(obstacle() or registry_obstacle())
