"""What tumour profiles say about outcome across cancer types.

`Results` reads a finished study, `Model` scores new patients, `compute` makes one table of a study, and
`embed` trains the BDVAE on an AnnData. Each is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pancancer_assets.api.embedding import embed
    from pancancer_assets.api.model import Model, Prediction
    from pancancer_assets.api.results import Results
    from pancancer_assets.api.tables import compute
    from pancancer_assets.errors import InputError

__all__ = ["InputError", "Model", "Prediction", "Results", "compute", "embed"]

_MODULES = {
    "InputError": "errors",
    "Model": "api.model",
    "Prediction": "api.model",
    "Results": "api.results",
    "compute": "api.tables",
    "embed": "api.embedding",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
