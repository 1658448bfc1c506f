"""The figure of the validation cohorts."""

from pancancer_assets.report.validation import validation_figure

FIGURES = [validation_figure("mortality", "within_type_c")]
