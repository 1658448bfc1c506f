"""The final model on cohorts that it never saw."""
