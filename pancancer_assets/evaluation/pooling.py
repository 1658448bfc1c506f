"""Tests of held-out patients who are pooled over folds."""

from scipy import special

from pancancer_assets.methods.survival import Test

POOLING_VARIANCE = 2.0
"""Fold A's outcomes shape fold B's clusters and B's shape A's, so a chance likeness between two folds
counts twice in a pooled statistic. With no true signal, that up to doubles its variance."""


def widened(test: Test, variance: float) -> Test:
    """A z or chi-squared test, with the p-value that it has if its null variance is this many times more."""
    return test._replace(p_value=special.chdtrc(test.df, special.chdtri(test.df, test.p_value) / variance))
