"""Where the templates are, and how they are kept compiled between runs."""

import sys
from contextlib import suppress
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket, FileSystemBytecodeCache

_PACKAGE = Path(__file__).parents[1]
# They are inside the package once it is installed, and beside it in a checkout or the image.
TEMPLATES = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"


class CompiledTemplates(FileSystemBytecodeCache):
    """Keeps compiled templates beside Python's own bytecode, where only those who can change the code can write."""

    def __init__(self, module: Path) -> None:
        """`module` is the file that sets up the environment, whose options shape the compiled code too."""
        super().__init__(str(module.parent / "__pycache__"), f"template-%s.{sys.implementation.cache_tag}.cache")
        self._options = jinja2.__version__ + module.read_text(encoding="utf-8")

    def get_source_checksum(self, source: str) -> str:
        return super().get_source_checksum(self._options + source)

    def load_bytecode(self, bucket: Bucket) -> None:
        try:
            super().load_bytecode(bucket)
        except Exception:  # whatever is wrong with the file, the template can be compiled again
            bucket.reset()

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):  # the folder is read-only, or Python keeps no bytecode
            super().dump_bytecode(bucket)
