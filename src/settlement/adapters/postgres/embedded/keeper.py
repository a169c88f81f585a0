"""Runs one Postgres program, and stops it if every process that wanted it has died.

A script, on the standard library alone: `keeper.py USERS_LOCK RUNNING_FD UID GID PROGRAM...`
"""

import ctypes
import fcntl
import os
import signal
import subprocess
import sys
import threading

# From linux/prctl.h, linux/securebits.h and linux/capability.h.
PR_CAPBSET_READ, PR_SET_SECUREBITS, PR_SET_NO_NEW_PRIVS, PR_CAP_AMBIENT = 23, 28, 38, 47
PR_CAP_AMBIENT_RAISE = 2
SECBIT_NO_SETUID_FIXUP = 4
CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH = 1, 2
CAPABILITY_VERSION_3 = 0x20080522


def leave_root(uid: int, gid: int) -> None:
    """Postgres refuses to be root, so become `uid`, keeping only the right to enter closed folders."""
    libc = ctypes.CDLL(None, use_errno=True)

    def checked(result: int) -> int:
        if result < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return result

    def prctl(*arguments: int) -> int:
        return checked(libc.prctl(*map(ctypes.c_ulong, (*arguments, 0, 0, 0)[:5])))

    # Docker withholds the narrower capability by default, and grants the wider one.
    kept = CAP_DAC_READ_SEARCH if prctl(PR_CAPBSET_READ, CAP_DAC_READ_SEARCH) else CAP_DAC_OVERRIDE
    # Without this bit the capability is lost in setuid(), and is ignored by access().
    prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP)
    os.setgroups([])
    os.setgid(gid)
    os.setuid(uid)
    header = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0)
    effective_permitted_inheritable = (ctypes.c_uint32 * 6)(*[1 << kept] * 3)
    checked(libc.capset(header, effective_permitted_inheritable))
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, kept)
    prctl(PR_SET_NO_NEW_PRIVS, 1)


def main(users_lock: str, running_fd: str, uid: str, gid: str, *command: str) -> int:
    users = os.open(users_lock, os.O_RDWR)
    if os.geteuid() == 0:
        try:
            leave_root(int(uid), int(gid))
        except (OSError, AttributeError) as error:
            sys.exit(
                f"Postgres will not run as root, and this system does not let root hand it to another user "
                f"({error}). Run as an ordinary user, or set SETTLEMENT_DATABASE_URL."
            )
    program = subprocess.Popen(command, pass_fds=[int(running_fd)])
    os.close(int(running_fd))

    def stop_when_abandoned() -> None:
        fcntl.flock(users, fcntl.LOCK_EX)
        program.send_signal(signal.SIGINT)

    threading.Thread(target=stop_when_abandoned, daemon=True).start()
    return program.wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
