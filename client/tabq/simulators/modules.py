"""Telling the user's own modules from those that are installed."""

import os
import re
import sys
import sysconfig
from pathlib import Path
from types import ModuleType

_PYTHONS_FOLDERS = tuple(
    sysconfig.get_path(kind) + os.sep for kind in ("stdlib", "purelib", "platlib")
)
# Libraries are also installed for one user, by the system, and beneath a virtual environment.
_PACKAGES_FOLDER = re.compile(r"[/\\](site|dist)-packages[/\\]")
_OUR_PACKAGES = "tabq", "tabq_engine", "tabq_proto", "tabq_server"


def is_users_file(module_name: str) -> bool:
    """Whether a module was loaded from a file of the user's own."""
    path = getattr(sys.modules.get(module_name), "__dict__", {}).get("__file__")
    is_ours = module_name.partition(".")[0] in _OUR_PACKAGES
    return isinstance(path, str) and not (is_ours or _is_installed(path))


def users_modules() -> list[ModuleType]:
    return [module for name, module in list(sys.modules.items()) if is_users_file(name)]


def save_times() -> set[float]:
    """When each module of the user's own, among those that are loaded, was last saved."""
    paths = (Path(str(module.__file__)) for module in users_modules())
    return {path.stat().st_mtime for path in paths if path.is_file()}


def _is_installed(path: str) -> bool:
    return path.startswith(_PYTHONS_FOLDERS) or _PACKAGES_FOLDER.search(path) is not None
