"""Two-layer models with random weights. As a script: FOLDER FAMILY..."""

import json
import sys
from pathlib import Path

from competition.data.corpus import SAMPLE


def save_tiny_model(family, folder, auto_class="AutoModel", **changes):
    """`changes` go to the model's config."""
    import torch
    import transformers

    folder.mkdir()
    causal = auto_class == "AutoModelForCausalLM" or family in ("llama", "smollm3")
    tokenizer = _tiny_tokenizer("gpt2" if causal else family, folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    own = {
        "distilbert": {"hidden_dim": 64},
        "gpt2": {},
        "smollm3": {"intermediate_size": 64, "num_key_value_heads": 1, "no_rope_layer_interval": 2},
        "t5": {"d_ff": 64, "d_kv": 16},
        "bart": {"decoder_layers": 1, "decoder_attention_heads": 2},
        "xlnet": {"d_inner": 64, "d_head": 16, "d_model": 32, "n_head": 2},
        "modernbert": {"intermediate_size": 64, "local_attention": 8},
    }.get(family, {"intermediate_size": 64})
    config = transformers.AutoConfig.for_model(
        family,
        pad_token_id=tokenizer.pad_token_id,
        initializer_range=0.1,
        **sizes | own | {"vocab_size": len(tokenizer)} | changes,
    )
    torch.manual_seed(0)
    getattr(transformers, auto_class).from_config(config).save_pretrained(folder)
    if family != "xlnet":
        tokenizer.save_pretrained(folder)


def _tiny_tokenizer(family, folder):
    import transformers

    files = sorted(SAMPLE.glob("humicroedit/subtask-1/*.csv")) + sorted(SAMPLE.glob("unfun/pairs*"))
    lines = [line for file in files for line in file.read_text("utf-8").splitlines()]
    if family == "xlnet":
        import sentencepiece

        # Like the published checkpoint, it comes with a sentencepiece model.
        with (folder / "spiece.model").open("wb") as model:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(lines),
                model_writer=model,
                vocab_size=1200,
                control_symbols=["<cls>", "<sep>", "<pad>", "<mask>", "<eod>", "<eop>"],
                minloglevel=2,
            )
        (folder / "tokenizer_config.json").write_text(json.dumps({}))
        return transformers.XLNetTokenizer.from_pretrained(folder)
    if family in ("roberta", "gpt2"):
        specials = {"<s>": 0, "<pad>": 1, "</s>": 2, "<unk>": 3, "<mask>": 4}
        blank = {
            "roberta": lambda: transformers.RobertaTokenizer(vocab=specials),
            "gpt2": transformers.GPT2Tokenizer,
        }[family]()
        return blank.train_new_from_iterator([lines], 2500, show_progress=False)
    # The trainer numbers these in any order, and breaks ties by number, unless it is given them.
    endings = [f"##{letter}" for letter in sorted(set("".join("".join(lines).lower().split())))]
    trained = transformers.BertTokenizer().train_new_from_iterator(
        [lines], 2500, new_special_tokens=endings, show_progress=False
    )
    return transformers.BertTokenizer(vocab=trained.get_vocab())


if __name__ == "__main__":
    for name in sys.argv[2:]:
        save_tiny_model(name, Path(sys.argv[1], name))
