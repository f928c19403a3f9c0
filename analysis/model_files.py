"""A user's model, named as `my_models.py:Sticky`."""

import atexit
import copyreg
import hashlib
import inspect
import re
import shutil
import sys
import tempfile
import traceback
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from hazardlab.analysis.model import Model
from hazardlab.protocols.errors import UserError, suggest

MODEL_IN_FILE = re.compile(r"(?P<file>.+\.py)(?::(?P<name>.*))?", re.IGNORECASE)


def names_a_file(name: str) -> bool:
    return MODEL_IN_FILE.fullmatch(name) is not None


def load_model(reference: str) -> Model[Any]:
    """Run a Python file, and take from it a model's class or an instance of one.

    Parameters
    ----------
    reference
        The file and the name in it, with a colon between them.

    Examples
    --------
    >>> load_model("my_models.py:Sticky").name
    'sticky'
    """
    parts = MODEL_IN_FILE.fullmatch(reference)
    if parts is None:
        raise UserError(f"'{reference}' names no Python file. Write it as my_models.py:MyModel.")
    path, name = Path(parts["file"]).expanduser(), parts["name"]
    if not path.is_file():
        raise UserError(f"There is no file {path}. Give its path from the folder that you are in.")
    module = _run(str(path.resolve()), path.read_bytes())
    own = [key for key, value in vars(module).items() if isinstance(value, Model) or _is_own(value, module)]
    if not own:
        raise UserError(f"{path} defines no model. docs/add-a-model.md shows how to write one.")
    if not name:
        raise UserError(f"Say which model of {path} you mean, as in {path}:{own[-1]}.")
    if name not in own:
        raise UserError(f"{path} has no model '{name}'. {suggest(name, own)}")
    found = getattr(module, name)
    try:
        model = cast(Model[Any], found() if inspect.isclass(found) else found)
    except Exception as error:
        raise UserError(
            f"{path}: {name}() failed ({error}). Complete the class, or name an instance."
        ) from error
    for needed in ("name", "parameters"):
        if not hasattr(model, needed):
            raise UserError(f"{path}: {name} has no `{needed}`. Set it in the class.")
    return model


def _is_own(value: object, module: ModuleType) -> bool:
    return inspect.isclass(value) and issubclass(value, Model) and value.__module__ == module.__name__


@cache
def _run(path: str, source: bytes) -> ModuleType:
    module = ModuleType(f"model_file_{hashlib.sha256(path.encode() + source).hexdigest()[:12]}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    if str(Path(path).parent) not in sys.path:
        sys.path.append(str(Path(path).parent))  # for the modules beside it
    source_path = _get_source_path(Path(path), source)
    try:
        exec(compile(source, source_path, "exec"), vars(module))
    except Exception as error:
        lines = [
            frame.lineno
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename == source_path
        ]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise UserError(f"{place}: {type(error).__name__}: {error}. Correct the file.") from error

    def travel(model: Model[Any]) -> tuple[Any, ...]:
        """A worker is sent the file's text, so it needs no copy and an edit cannot change a running fit."""
        return _blank_model, (path, source, type(model).__name__), vars(model)

    for value in vars(module).values():
        if _is_own(value, module):
            copyreg.pickle(value, travel)
    return module


def _get_source_path(path: Path, source: bytes) -> str:
    """A file that contains `source`: Numba's `cache=True` needs one, and keys compiled code by its content.

    On a worker, `path` may be missing, unreadable or edited, and the result is then a temporary copy.
    """
    with suppress(OSError):
        if path.read_bytes() == source:
            return str(path)
    directory = tempfile.mkdtemp(prefix="hazardlab-model-")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    temporary_path = Path(directory) / "model.py"
    temporary_path.write_bytes(source)
    return str(temporary_path)


def _blank_model(path: str, source: bytes, name: str) -> object:
    return object.__new__(getattr(_run(path, source), name))
