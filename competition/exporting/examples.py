"""A few lines of Python that give an exported model's `score`."""

from competition.exporting.scorer import SECOND_SENTENCES, Scorer

_TEXT = '"Area man wins argument with toaster"'
_EDIT = 'before, word, edit, after = "Man bites ", "dog", "lawyer", ""'
_POOLED = {
    "first": "0",
    "mean": "[sentence is not None for sentence in inputs.sequence_ids()]",
    "span": "inputs.char_to_token(len(before)) : inputs.char_to_token(len(before + edit) - 1) + 1",
}


def example(scorer: Scorer, kind: str) -> str:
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
