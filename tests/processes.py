"""The command line as a process of its own, for tests that race it or kill it."""

import subprocess
import sys
import time


def start(*arguments):
    command = [sys.executable, "-m", "kgplatform", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    out, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    return out


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, f"it ended too soon: {process.communicate()}"
        time.sleep(0.01)
