"""SHAP values, in log-odds: of features, and of words."""
