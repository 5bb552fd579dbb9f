"""The engine uses private parts of Numba and llvmlite, which any new release may move."""

from collections.abc import Iterator
from contextlib import contextmanager

from glassnet.errors import GlassnetError

SUPPORTED_NUMBA = "numba>=0.61,<0.69"  # as pyproject.toml has it


@contextmanager
def naming_versions() -> Iterator[None]:
    """Say which Numba to install, if the block fails to import or to compile a kernel."""
    try:
        yield
    except (GlassnetError, MemoryError, OSError):
        raise
    except Exception as error:
        from importlib.metadata import distributions

        found = [f"{name} {each.version}" for name in ("numba", "llvmlite") for each in distributions(name=name)]
        cause = next(iter(str(error).splitlines()), "")
        raise GlassnetError(
            f"the engine cannot be compiled with {' and '.join(found) or 'no numba'} ({type(error).__name__}: {cause});"
            f' run `pip install "{SUPPORTED_NUMBA}"`'
        ) from error
