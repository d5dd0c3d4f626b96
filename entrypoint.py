"""The action's container starts here."""

import os

from gate.cli.launch import launch
from gate.github.runner import read_inputs

if __name__ == "__main__":
    launch(read_inputs(os.environ), in_container=True)
