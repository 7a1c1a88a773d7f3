"""Optional dependencies."""

from importlib.util import find_spec

from termdrive.errors import TermdriveError


def require(extra: str, *modules: str) -> None:
    if not all(find_spec(module) for module in modules):
        raise TermdriveError(
            f"That needs the {extra} extra; in termdrive's clone, run `pip install '.[{extra}]'`."
        )
