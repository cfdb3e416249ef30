"""Fitting, validating and comparing models with scikit-learn."""
