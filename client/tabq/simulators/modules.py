"""Telling the user's own modules from those that are installed."""

import sys
import sysconfig
from pathlib import Path
from types import ModuleType

_INSTALLED = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))
_OUR_PACKAGES = "tabq", "tabq_engine", "tabq_proto", "tabq_server"


def is_users_file(module_name: str) -> bool:
    """Whether a module was loaded from a file of the user's own."""
    path = getattr(sys.modules.get(module_name), "__dict__", {}).get("__file__")
    is_ours = module_name.partition(".")[0] in _OUR_PACKAGES
    return isinstance(path, str) and not path.startswith(_INSTALLED) and not is_ours


def users_modules() -> list[ModuleType]:
    return [module for name, module in list(sys.modules.items()) if is_users_file(name)]


def last_edit() -> float:
    """When a module of the user's own, among those that are loaded, was last saved."""
    paths = (Path(str(module.__file__)) for module in users_modules())
    return max((path.stat().st_mtime for path in paths if path.is_file()), default=0.0)
