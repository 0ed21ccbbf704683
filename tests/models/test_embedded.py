import asyncio
import json

import pytest
from langchain_core.messages import HumanMessage

from bdog_graph import BdogError, ask
from bdog_graph.models import schema
from bdog_graph.models.providers import build
from bdog_graph.question.images import load_picture
from tests.support import ROOT, SMALLEST_MODEL, needs

pytestmark = needs("torch", "transformers", "llguidance")
CHART, HOUSE = ROOT / "examples/chart.png", ROOT / "examples/house.png"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    from tests.models.tiny import save

    return {name: save(name, tmp_path_factory.mktemp(name)) for name in ("llava", "instructblip")}


def message(path, text):
    picture = load_picture(path)
    image = {"type": "image", "base64": picture.base64, "mime_type": picture.mime_type}
    return [HumanMessage([image, {"type": "text", "text": text}])]


def test_a_whole_debate_on_a_real_model_encodes_the_image_once(monkeypatch):
    from bdog_graph.models.embedded.batching import Batcher

    encoded, encode = [], Batcher._image_features
    monkeypatch.setattr(Batcher, "_image_features", lambda *a: encoded.append(1) or encode(*a))
    colours = ["green", "red", "purple"]
    result = ask("What colour is the roof?", HOUSE, colours, model=SMALLEST_MODEL, rounds=1)
    assert result.status == "done", result.error  # so small a model often picks the wrong letter
    assert {"house", "roof"} & {entity.name.lower() for entity in result.blueprint.entities}
    assert any(turn.edits for turn in result.rounds[0].turns)
    assert sum(result.probabilities.values()) == pytest.approx(1, abs=1e-4)
    assert result.confidence == max(result.probabilities.values())
    in_words = ask("What colour is the roof?", HOUSE, model=SMALLEST_MODEL, method="direct")
    assert "red" in in_words.answer.lower()
    assert (result.usage.calls, len(encoded)) == (4, 1)


def test_batched_replies_with_shared_prefixes_equal_plain_generation(tiny, monkeypatch):
    import torch

    from bdog_graph.models.embedded import batching, weights
    from bdog_graph.models.embedded.prompting import Prompter

    monkeypatch.setattr(weights, "_placement", lambda: ("cpu", torch.float32))
    monkeypatch.setattr(batching, "pack_if_faster", lambda model: None)
    monkeypatch.setattr(batching, "_GROWTH", 4)
    spec = f"{tiny['llava']}/."  # an engine of its own
    texts = ("Describe it.", "Describe it again.", "Describe it.", "Long. " * 120)
    asked = [message(path, text) for text in texts for path in (CHART, HOUSE)]
    replies = asyncio.run(build(spec).abatch(asked, max_tokens=12))

    model, processor = weights.load(spec.removeprefix("local:"))
    for messages, reply in zip(asked, replies, strict=True):
        inputs = Prompter(model, processor).prepare(messages).inputs
        plain = model.generate(
            **inputs,
            max_new_tokens=12,
            do_sample=False,
            output_logits=True,
            return_dict_in_generate=True,
        )
        expected = [float(logits[0].log_softmax(-1).max()) for logits in plain.logits]
        got = [token["logprob"] for token in reply.response_metadata["logprobs"]["content"]]
        assert len(got) > 3
        assert got == pytest.approx(expected[: len(got)], abs=1e-3)


@pytest.mark.parametrize("architecture", ["llava", "instructblip"])
def test_the_papers_open_backbones_load_and_follow_the_schema(tiny, architecture):
    result = ask("Which <image> </s>?", CHART, ["this", "that"], model=tiny[architecture], rounds=1)
    assert result.answer in ("A", "B"), result.error
    assert 0.5 <= result.confidence <= 1


def test_adaptive_weighs_the_options_words_on_a_real_model():
    colours = ["green", "purple", "red"]
    options = {"model": SMALLEST_MODEL, "method": "adaptive", "debate": False}
    sure = ask("What colour is the roof?", HOUSE, colours, **options)
    assert (sure.answer_text, sure.confidence_source) == ("red", "probabilities"), sure.error
    torn = ask("What colour is the roof?", HOUSE, ["zzqx vvk", "red", "reddish"], **options)
    words = torn.first_answer.readings[-1]
    assert (words.kind, words.answer) == ("words", "B")
    assert words.probabilities["A"] < 0.001


def test_samples_differ_and_a_seed_repeats_them(tiny):
    chat = build(tiny["llava"])
    options = {"temperature": 1.0, "max_tokens": 20}
    texts = [chat.invoke("Hi", seed=seed, **options).text for seed in (1, 1, 2, None, None)]
    assert texts[0] == texts[1]
    assert len(set(texts)) == 4


def test_a_repeated_item_closes_its_list(tiny):
    same = schema.record(items=schema.list_of(schema.one_of(["x"]), brief=50, least=2))
    chat = build(tiny["llava"])
    for seed in range(8):
        reply = chat.invoke("Hi", schema=same, temperature=2.0, seed=seed)
        assert json.loads(reply.text) == {"items": ["x", "x"]}


def test_a_prompt_past_the_context_is_named_as_that(tiny):
    assert ask("Why? " * 2000, CHART, model=tiny["llava"]).error.kind == "context"


def test_a_folder_that_holds_no_model_is_refused(tmp_path):
    with pytest.raises(BdogError, match="Cannot load"):
        ask("Why?", model=f"local:{tmp_path}")
