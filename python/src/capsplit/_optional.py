"""Imports the packages that only some functions need."""

import importlib
from types import ModuleType


def require(package: str) -> ModuleType:
    """Import a package, or say how to install it."""
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        raise ImportError(f"this part of capsplit needs {package}; install it with: pip install {package}") from error
