"""A few lines of Python that give an exported model's `score`."""

from competition.exporting.scorer import SECOND_SENTENCES, Scorer

_TEXT = '"Area man wins argument with toaster"'
_EDIT = 'before, word, edit, after = "Man bites ", "dog", "lawyer", ""'
_POOLED = {
    "first": "0",
    "mean": "[sentence is not None for sentence in inputs.sequence_ids()]",
    "span": "inputs.char_to_token(len(before)) : inputs.char_to_token(len(before + edit) - 1) + 1",
}

# What `sharing.graft` does, for one edit.
_SHARED = """\
import torch, transformers
{edit}
tokenizer = transformers.AutoTokenizer.from_pretrained(".")
model = transformers.AutoModelForTokenClassification.from_pretrained(".")
headline = tokenizer(before + word + after)
start, end = headline.char_to_token(len(before)), headline.char_to_token(len(before + word) - 1) + 1
words = tokenizer([" " + word, " " + edit], add_special_tokens=False)
old, new = words.input_ids[0], words.input_ids[1][words.char_to_token(1, 1) :]
# The old word follows the headline. The new word, and a copy of the next token, take its positions.
n, moved = len(headline.input_ids), new + headline.input_ids[end:-1][:1]
ids = torch.tensor([headline.input_ids + old + moved])
positions = torch.tensor([[*range(n), *range(n + 1, n + 1 + len(old)), *range(start, start + len(moved))]])
mask = torch.zeros(1, 1, ids.shape[1], ids.shape[1])
mask[..., :n, n:] = mask[..., n:, start : min(end + 1, n - 1)] = -1e30
scores = model(ids, attention_mask=mask, position_ids=positions + model.config.pad_token_id + 1).logits
score = scores[0, n + len(old) :][: len(new)].mean().item()
"""  # noqa: E501


def example(scorer: Scorer, kind: str) -> str:
    if scorer.form == "shared":
        return _SHARED.format(edit=_EDIT)
    given, text, second = f"text = {_TEXT}", "text", None
    pooling = "mean" if scorer.pooling == "span" and not scorer.form else scorer.pooling
    if scorer.form:
        given, text, second = _EDIT, "before + edit + after", SECOND_SENTENCES[scorer.form]
    texts, pooled = ", ".join(filter(None, [text, second])), _POOLED[pooling]
    as_chance = "{}" if scorer.task.is_regression else "scipy.special.expit({})"
    also = "" if scorer.task.is_regression else "scipy, "
    tokenised = f'inputs = transformers.AutoTokenizer.from_pretrained(".")({texts}, return_tensors='
    if kind == "onnx":
        lines = [
            f"import onnxruntime, {also}transformers",
            given,
            f'{tokenised}"np")',
            '[scores] = onnxruntime.InferenceSession("model.onnx").run(None, dict(inputs))',
            "score = " + as_chance.format(f"scores[0, {pooled}].mean()"),
        ]
    elif pooling == "first":
        asked = f'{{"text": {text}, "text_pair": {second}}}' if second else text
        lines = [
            "import transformers",
            given,
            'model = transformers.pipeline("text-classification", ".")',
            f'score = model([{asked}])[0]["score"]',
        ]
    else:
        lines = [
            f"import {also}transformers",
            given,
            f'{tokenised}"pt")',
            'model = transformers.AutoModelForTokenClassification.from_pretrained(".")',
            "score = " + as_chance.format(f"model(**inputs).logits[0, {pooled}].mean().item()"),
        ]
    return "\n".join(lines) + "\n"
