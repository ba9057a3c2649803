"""The figures of Peyrard et al. (2021), measured on their own split."""

from competition.data.unfun_files import HUMOUR_TYPES

# The groups of Table 1: the paper's, between two of our own.
BASELINE, LIKELIHOOD, FROZEN, FINE_TUNED = "no pretraining", "likelihood", "frozen", "fine-tuned"
SURFACE, ENSEMBLE = "surface", "ours"
SETUPS = ("single", "paired")
_MODELS = {
    "bert-base-uncased": "BERT",
    "distilbert-base-uncased": "DistilBERT",
    "roberta-base": "RoBERTa",
    "gpt2": "GPT-2",
}
BASELINES = {"bow": "BOW", "lstm": "LSTM", "transformer": "Transformer"}

# Single on the full test set and on HQ, then paired on both.
TABLE_1 = {
    (BASELINE, "BOW"): (0.511, 0.509, 0.515, 0.513),
    (BASELINE, "LSTM"): (0.512, 0.511, 0.606, 0.598),
    (BASELINE, "Transformer"): (0.522, 0.526, 0.611, 0.607),
    (LIKELIHOOD, "GPT-2"): (0.526, 0.522, 0.704, 0.682),
    (FROZEN, "BERT"): (0.536, 0.531, 0.689, 0.675),
    (FROZEN, "DistilBERT"): (0.534, 0.529, 0.685, 0.669),
    (FROZEN, "RoBERTa"): (0.575, 0.568, 0.684, 0.675),
    (FINE_TUNED, "BERT"): (0.645, 0.641, 0.766, 0.737),
    (FINE_TUNED, "DistilBERT"): (0.651, 0.647, 0.777, 0.758),
    (FINE_TUNED, "RoBERTa"): (0.649, 0.640, 0.755, 0.751),
}
TABLE_2 = {
    column: dict(zip(HUMOUR_TYPES, values, strict=True))
    for column, values in {
        "GPT-2 single": (0.493, 0.518, 0.553, 0.532, 0.537, 0.510, 0.516),
        "BERT single": (0.630, 0.665, 0.657, 0.606, 0.704, 0.647, 0.582),
        "GPT-2 paired": (0.815, 0.790, 0.842, 0.702, 0.889, 0.872, 0.918),
        "BERT paired": (0.849, 0.821, 0.816, 0.723, 0.907, 0.892, 0.989),
    }.items()
}
# For BERT: edited words, other words, and whether they differ.
TABLE_3 = {"funny": (0.240, 0.134, "2.2e-07"), "serious": (0.062, 0.095, "not significant")}
HEADS = {"BERT": "10-6", "DistilBERT": "5-6", "RoBERTa": "none"}
EDIT_FOUND = {"head": 0.37, "last word": 0.12, "first verb": 0.11, "most surprising word": 0.10}
REPLACEMENT_RATIO = 0.6


def model_name(encoder: str) -> str:
    """The paper's name for one of its models. A stand-in keeps its own."""
    name = encoder.partition("@")[0].replace("\\", "/").rstrip("/").rpartition("/")[2]
    return _MODELS.get(name, name)
