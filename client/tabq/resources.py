"""What a client has open, and the three ways in which that gets closed."""

import atexit
import os
import threading
import weakref
from contextlib import ExitStack


class Resources:
    """Closed when asked, when their owner is collected, or at exit, whichever comes first."""

    def __init__(self, owner: object, stack: ExitStack) -> None:
        self._stack, self._process = stack, os.getpid()
        self._on_collection = weakref.finalize(owner, self._close_in_background)
        self._on_collection.atexit = False  # by then, no thread can be started
        atexit.register(self.close)

    def close(self) -> None:
        """Close them, once. A forked process leaves them alone, since they are its parent's."""
        atexit.unregister(self.close)
        self._on_collection.detach()
        stack, self._stack = self._stack, ExitStack()
        if os.getpid() == self._process:
            stack.close()

    def _close_in_background(self) -> None:
        """Garbage is collected on any thread, even on one that closing has to wait for."""
        threading.Thread(target=self.close, name="tabq-closing", daemon=False).start()
