"""Temporary folders in memory, where there is room. Postgres still calls fsync, which then costs nothing."""

import os
import shutil

FOLDER = "/dev/shm"
ROOM_NEEDED = 6 * 1024**3
_TEMPORARY_ROOT = "PYTEST_DEBUG_TEMPROOT"


def use_if_roomy():
    if os.access(FOLDER, os.W_OK) and shutil.disk_usage(FOLDER).free >= ROOM_NEEDED:
        os.environ.setdefault(_TEMPORARY_ROOT, FOLDER)


def is_used():
    return os.environ.get(_TEMPORARY_ROOT) == FOLDER
