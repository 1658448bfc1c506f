"""The calls that `pancancer_assets` exports."""
