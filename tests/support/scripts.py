import os
import subprocess
import sys


def run_python(folder, *args, **settings):
    """In a new process that imports what this one does. Gives its status, output and errors."""
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), **settings}
    done = subprocess.run(
        [sys.executable, *args], cwd=folder, env=env, text=True, capture_output=True, timeout=300
    )
    return done.returncode, done.stdout, done.stderr
