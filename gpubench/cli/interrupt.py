"""Making Ctrl-C end the command at once, even within a long call to a numerical library.

Python raises KeyboardInterrupt only between such calls. Leaving without it is safe, since every
batch of results is stored in one transaction.
"""

import os
import signal
import socket
import sys
import threading
import time
from functools import cache

STATUS = 130
_GRACE_SECONDS = 1.0  # for the orderly way out
_SHOW_CURSOR = "\x1b[?25h\n"  # which a progress bar hides


@cache
def announce() -> None:
    """Once, whichever way out comes first."""
    print("gpubench: interrupted.", file=sys.stderr, flush=True)


def leave_soon_after_interrupt() -> None:
    """Call it in the main thread of a process that is ours."""
    heard, told = socket.socketpair()
    told.setblocking(False)
    signal.set_wakeup_fd(told.fileno())

    def watch() -> None:
        with heard, told:
            while heard.recv(1)[0] != signal.SIGINT:
                pass
            time.sleep(_GRACE_SECONDS)
            try:
                print(end=_SHOW_CURSOR * sys.stdout.isatty(), flush=True)
                announce()
            finally:
                os._exit(STATUS)

    threading.Thread(target=watch, name="gpubench-interrupt", daemon=True).start()
