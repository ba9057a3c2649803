import json
import os
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest

from competition.data.corpus import SAMPLE, load_corpus

FAMILIES = ["bert", "distilbert", "roberta", "modernbert", "gpt2", "xlnet"]


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("FUNNIER_DATA")
    if not folder:
        pytest.skip("FUNNIER_DATA does not name the real data")
    return Path(folder)


@pytest.fixture(scope="session")
def sample():
    return load_corpus(SAMPLE)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """`tiny("bert")` is the folder of a two-layer model with random weights."""
    root = tmp_path_factory.mktemp("tiny")

    def folder_of(family):
        if not (root / family).exists():
            _save_tiny_model(family, root / family)
        return str(root / family)

    return folder_of


@pytest.fixture(params=FAMILIES)
def family(request):
    return request.param


@pytest.fixture
def funnier(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, from an empty folder. Returns all that it printed."""
    from pipelines.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")

    def call(*words, fails=False):
        monkeypatch.setattr(sys, "argv", ["funnier", *map(str, words)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr()
        code = stopped.value.code
        assert bool(code) == fails, f"{code}\n{printed.out}{printed.err}"
        return printed.out + printed.err + (code if isinstance(code, str) else "")

    return call


@pytest.fixture
def data(tmp_path):
    """A copy of the sample's Humicroedit files, which a test may change."""
    return Path(shutil.copytree(SAMPLE / "humicroedit", tmp_path / "data"))


@pytest.fixture
def quick(funnier, tiny, data):
    """Runs the `quick` recipe with a tiny encoder, into runs/quick."""
    return partial(funnier, "run", "quick", "--data", data, f"encoder={tiny('roberta')}", "lr=2e-3")


@pytest.fixture
def paper_words(tiny):
    """Overrides that shrink a paper recipe to tiny encoders and one epoch."""
    members = [
        f"pairs.members.{name}.encoder={tiny(name)}" for name in ("bert", "xlnet", "roberta")
    ]
    return [*members, f"pairs.cluster_encoder={tiny('bert')}", "epochs=1", "lr=2e-3"]


def _save_tiny_model(family, folder):
    import torch
    import transformers

    folder.mkdir()
    tokenizer = _tiny_tokenizer(family, folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    own = {
        "distilbert": {"hidden_dim": 64},
        "gpt2": {},
        "xlnet": {"d_inner": 64, "d_head": 16, "d_model": 32, "n_head": 2},
        "modernbert": {"intermediate_size": 64, "local_attention": 8},
    }.get(family, {"intermediate_size": 64})
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        initializer_range=0.1,
        **sizes | own,
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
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
    else:
        blank = transformers.BertTokenizer()
    return blank.train_new_from_iterator([lines], 2500, show_progress=False)
