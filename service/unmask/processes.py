"""Child processes that do not outlive their parent."""

import multiprocessing
import os
import signal
import threading


def end_with_parent() -> None:
    """Even if it is killed outright, which would otherwise leave this one waiting for ever."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
