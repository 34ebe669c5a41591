"""The figures that Shani, Borenstein and Shahaf (2021) report, on text as typed."""

# Accuracy in Table 2 (5 folds) and Table 3 (the winners).
_ACCURACY = {
    "iggy": (0.897, 0.884),
    "scibert": (0.910, 0.882),
    "scibert_f": (0.922, 0.903),
    "bert": (0.904, 0.863),
    "bert_f": (0.900, 0.903),
    "bow_rf": (0.761, 0.713),
    "bow_lr": (0.781, 0.765),
}

# The features of Table 1, in our names, with its p-values.
TABLE_1 = {
    "science_2gram_mean": 3.6e-39,
    "pos_2gram_mean": 3e-7,
    "jokes_2gram_mean": 9.2e-33,
    "causal_lm_mean": 2.7e-31,
    "general_mlm_mean": 9e-10,
    "readability": 8.6e-26,
    "title_length": 2.4e-6,
    "aoa_mean": 2.2e-10,
    "science_2gram_x_simple_mean": 4.6e-39,
    "crudeness": 2.3e-9,
    "science_2gram_x_crude_mean": 1.8e-39,
    "funniness_mean": 1.7e-5,
    "science_2gram_x_funny_mean": 3.2e-27,
}


def published_accuracy(model: str, split: str) -> float | None:
    """The paper has no holdout table, so that split gets the 5-fold figure."""
    figures = _ACCURACY.get(model.removesuffix("_tuned"))
    return figures[split == "winners"] if figures else None
