"""The network's layers, explained by SHAP values and mapped over training."""
