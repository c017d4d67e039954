"""Runs the program as ``python -m capsplit``, for when the environment's scripts are not on PATH."""

import os
import subprocess
import sys

from ._program import program

if os.name == "posix":
    os.execv(program(), [program(), *sys.argv[1:]])
sys.exit(subprocess.call([program(), *sys.argv[1:]]))
