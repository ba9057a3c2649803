"""What can be exported: one stock encoder, and a linear layer on its pooled state."""

from dataclasses import dataclass
from typing import Any

import transformers
from tokenizers import Regex, Tokenizer, normalizers
from torch import Tensor

from competition.errors import FunnierError
from competition.members import finetuned
from competition.models.encoders import TransformerEncoder
from competition.models.head import BaseHead, PooledHead
from competition.predictor import Predictor
from competition.saved_model import PART_OF
from competition.tasks import TASKS, Task

SECOND_SENTENCES = {"replaced": '" " + word', "original": "before + word + after"}


@dataclass(frozen=True)
class Scorer:
    task: Task
    encoder: TransformerEncoder
    weight: Tensor
    bias: Tensor
    pooling: str
    form: str | None
    max_length: int

    @property
    def caveats(self) -> str:
        cuts = f"funnier cuts a text to {self.max_length} tokens"
        if self.task.key == "edits":
            return f"{cuts}, around its edit, and keeps the score between 0 and 3."
        if self.task.name == "unfun":
            return f"{cuts}, and makes its quotes and dashes plain."
        return f"{cuts}."

    def tokenizer(self) -> Any:
        """As we tokenise, under a class that adds nothing of its own."""
        own, hub = Tokenizer.from_str(self.encoder.tokenizer.to_str()), self.encoder.hub_tokenizer
        if self.task.name == "unfun":
            plain = [normalizers.Lowercase(), normalizers.Replace(Regex("[ .,:;!?-]+$"), "")]
            own.normalizer = normalizers.Sequence([*plain, *filter(None, [own.normalizer])])
        return transformers.PreTrainedTokenizerFast(
            tokenizer_object=own,
            pad_token=hub.pad_token,
            model_input_names=self.inputs,
            model_max_length=self.max_length,
            split_special_tokens=True,
        )

    @property
    def inputs(self) -> list[str]:
        return ["input_ids", "attention_mask", *["token_type_ids"] * self.encoder.has_types]


def scorer_of(model: Predictor, part: str | None) -> Scorer:
    able = [name for name in model.parts if name != "pairs"]
    if not able or part == "pairs":
        raise FunnierError(
            "A pair classifier cannot be exported: its input and head are our own. An edit scorer, "
            "as the recipe quick trains, answers pairs too."
        )
    part = part or ("edits" if "edits" in able else able[0])
    if part not in able:
        raise FunnierError(f"Choose one of the model's parts with --part: {', '.join(able)}.")
    [stage] = (name for name, own in PART_OF.items() if own == part)
    ensemble = model.ensemble(TASKS[stage])
    loaders, combiner = (
        [own for some in ensemble.models.values() for own in some],
        ensemble.combiner,
    )
    if loaders[1:] or combiner.reads_features(ensemble.models):
        raise _refusal("it is an ensemble", f"a `{stage}.student`, or one member and no stack")
    if type(member := loaders[0]()) is not finetuned.Member:
        raise _refusal(f"its member is a {member.settings.kind}", "kind=pretrained")
    network, settings = member.network, member.settings
    encoder, head, form = network.encoder, network.head, getattr(settings, "form", None)
    assert isinstance(encoder, TransformerEncoder)
    key = f"{stage}.student" if "student" in ensemble.models else f"{stage}.members.*"
    if getattr(settings, "prompt", None):
        case = f" '{key}.title_case=false'" * getattr(settings, "title_case", False)
        raise _refusal("its prompt needs our code", f"'{key}.prompt=null'{case}")
    if settings.pooling == "last":
        raise _refusal("it reads its last word", "pooling=mean")
    # The example for `shared` counts positions as RoBERTa does.
    is_usual = encoder.model.config.model_type == "roberta" and settings.pooling == "span"
    if form not in (None, *SECOND_SENTENCES) and not (form == "shared" and is_usual):
        raise _refusal(f"the form {form} needs our code", f"'{key}.form=replaced'")
    is_linear = type(head).forward is PooledHead.forward and type(head).answer is BaseHead.answer
    if not (is_linear and isinstance(head, PooledHead) and head.outputs == 1):
        usual = "score" if ensemble.task.is_regression else "single"
        raise _refusal(f"the head {settings.head} is not one linear score", f"head={usual}")
    if encoder.summary_is_last:
        raise _refusal("its summary token is the last", "encoder=FacebookAI/roberta-base")
    if any("lora_" in name for name, _ in encoder.named_parameters()):
        raise _refusal("its adapters cannot be merged into a base of half precision", "lora_rank=0")
    [share], (factor, offset) = combiner.weights.values(), member.scale
    weight, bias = (
        own.data.cpu() * factor * share for own in (head.linear.weight, head.linear.bias)
    )
    bias += offset * share + combiner.intercept
    return Scorer(
        ensemble.task, encoder.cpu(), weight, bias, settings.pooling, form, network.max_length
    )


def _refusal(cause: str, setting: str) -> FunnierError:
    return FunnierError(f"This model cannot be exported, as {cause}. Train it with {setting}.")
