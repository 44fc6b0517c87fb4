"""Does with real inotify events what systemd does with a path unit's `PathChanged` lines.

It starts the command at a change in one of the folders, and is deaf until that has ended. With `remembers`, it instead
starts it once more for what changed meanwhile, as launchd may.
"""

import ctypes
import os
import select
import subprocess
import threading

# IN_ATTRIB, IN_CLOSE_WRITE, IN_MOVED_FROM, IN_MOVED_TO, IN_CREATE, IN_DELETE, IN_DELETE_SELF and IN_MOVE_SELF.
_EVENTS = 0xFCC


class PathUnit:
    def __init__(self, folders, command, environment=None, *, remembers=False):
        self._folders, self._command, self._environment, self._remembers = folders, command, environment, remembers
        self._libc = ctypes.CDLL(None)
        self._stop, self._thread = threading.Event(), threading.Thread(target=self._serve)
        self.runs = []

    def __enter__(self):
        self._events = self._watch()
        self._thread.start()
        return self

    def __exit__(self, *_):
        """Returns once no run is at work and no event is left."""
        self._stop.set()
        self._thread.join()
        os.close(self._events)

    def _watch(self):
        events = self._libc.inotify_init1(os.O_CLOEXEC)
        for folder in self._folders:
            self._libc.inotify_add_watch(events, os.fsencode(folder), _EVENTS)
        return events

    def _serve(self):
        while len(self.runs) < 50:
            is_last_look = self._stop.is_set()
            if select.select([self._events], [], [], 0.05)[0]:
                os.read(self._events, 1 << 20)
                self.runs.append(subprocess.run(self._command, env=self._environment, capture_output=True, text=True))
                if not self._remembers:
                    os.close(self._events)
                    self._events = self._watch()
            elif is_last_look:
                return
