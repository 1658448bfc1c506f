"""Published markers. Training patients only set each one's overall slope."""

from pancancer_assets.evaluation.predictor import Fitted, Predictor
from pancancer_assets.response.features.markers import marker_vector
from pancancer_assets.response.fold import FoldData


def _marker(name: str, title: str, **weights: float) -> Predictor:
    """`weights` are the starting log-odds for each standard deviation."""

    def fit(training: FoldData) -> Fitted:
        from pancancer_assets.response.model.markers_with_latents import fit_markers

        return fit_markers(training, training.markers, marker_vector(weights))

    return Predictor(name, "baseline", title, fit, fixed=True)


MARKER_BASELINES = [
    _marker("response_rate", "training response rate"),
    _marker("tmb", "TMB", tmb=0.5),
    _marker("gep", "T-cell-inflamed GEP", gep=0.5),
    _marker("gep_tmb", "GEP with TMB", gep=0.4, tmb=0.4),
    _marker("ifng", "IFN-gamma signature", ifng=0.5),
    _marker("cytolytic", "cytolytic score", cytolytic=0.5),
    _marker("pd_l1", "PD-L1", pd_l1=0.5),
    _marker("impres", "IMPRES", impres=0.5),
]
