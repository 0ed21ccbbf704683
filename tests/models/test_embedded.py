import asyncio
import json

import pytest
from langchain_core.messages import HumanMessage

from bdog_graph import BdogError, Decision, Edit, ask, resume
from bdog_graph.documents.loading import load_file
from bdog_graph.models import request
from bdog_graph.models.providers import build_chat
from tests.documents import pdf_of, text
from tests.support import ROOT, SMALLEST_MODEL, needs

pytestmark = needs("torch", "transformers", "llguidance")
CHART, HOUSE = ROOT / "examples/chart.png", ROOT / "examples/house.png"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    from tests.models.tiny import save

    return {name: save(name, tmp_path_factory.mktemp(name)) for name in ("llava", "instructblip")}


def message(path, text):
    picture = load_file(path)[0]
    image = {"type": "image", "base64": picture.base64, "mime_type": picture.mime_type}
    return [HumanMessage([image, {"type": "text", "text": text}])]


def test_a_whole_debate_on_a_real_model_encodes_the_image_once(monkeypatch):
    from bdog_graph.models.embedded.batching import Batcher

    encoded, encode = [], Batcher._image_features
    monkeypatch.setattr(Batcher, "_image_features", lambda *a: encoded.append(1) or encode(*a))
    colours = ["green", "red", "purple"]
    result = ask("What colour is the roof?", HOUSE, colours, model=SMALLEST_MODEL, rounds=1)
    assert result.status == "done", result.error  # so small a model often picks the wrong letter
    assert [ground.fact for ground in result.grounds] == [f"roof: colour = {result.answer_text}"]
    assert [turn.answer in "ABC" for turn in result.rounds[0].turns] == [True, True]
    assert sum(result.probabilities.values()) == pytest.approx(1, abs=1e-4)
    assert 0 < result.confidence < max(result.probabilities.values())
    in_words = ask("What colour is the roof?", HOUSE, model=SMALLEST_MODEL, method="direct")
    assert "red" in in_words.answer.lower()
    assert (result.usage.calls >= 2, len(encoded)) == (True, 1)


@needs("rapidocr")
def test_a_very_small_model_reads_text_and_its_answer_is_placed():
    result = ask("How many kg of pears were sold?", CHART, model=SMALLEST_MODEL)
    assert result.answer == "55", result.error
    assert [(ground.fact.split(": ")[1], ground.check) for ground in result.grounds] == [
        ("count = 55", "confirmed"),
        ("in line with = 55", "confirmed"),
    ]
    assert result.grounds[0].regions[0].centre == pytest.approx((335 / 640, 90 / 480), abs=0.02)


def test_a_longer_image_edge_gives_a_tiling_model_its_tiles():
    usual, longer = (
        ask("What colour is the roof?", HOUSE, model=SMALLEST_MODEL, method="direct", image_edge=n)
        for n in (None, 1024)
    )
    assert longer.usage.input_tokens - usual.usage.input_tokens >= 4 * 64


def test_a_very_small_model_uses_rewritten_prompts_and_a_reviewers_fact(tiny, tmp_path):
    options = {"model": tiny["llava"], "rounds": 1, "tools": "none"}
    waiting = ask(
        "What colour is the roof?", HOUSE, ["red", "blue"], review=["blueprint"], **options
    )
    other = "B" if waiting.first_answer.answer == "A" else "A"
    edit = Edit(
        op="update", entity="roof", attribute="colour", value=waiting.question.options[other]
    )
    assert resume(waiting.id, Decision(edits=[edit])).answer == other
    (tmp_path / "blueprint.txt").write_text("Name the objects.")
    own = ask("What colour is the roof?", HOUSE, ["red", "blue"], prompts=str(tmp_path), **options)
    assert (own.first_answer, own.usage.calls >= 4) == (None, True), own.error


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
    replies = asyncio.run(build_chat(spec).abatch(asked, max_tokens=12))

    model, processor = weights.load(spec.removeprefix("local:"))
    for messages, reply in zip(asked, replies, strict=True):
        inputs = Prompter(model, processor).prepare(messages, 512).inputs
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
    assert 0.3 <= result.confidence < 0.8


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
    chat = build_chat(tiny["llava"])
    options = {"temperature": 1.0, "max_tokens": 20}
    texts = [chat.invoke("Hi", seed=seed, **options).text for seed in (1, 1, 2, None, None)]
    assert texts[0] == texts[1]
    assert len(set(texts)) == 4


def test_a_repeated_item_closes_its_list(tiny):
    same = request.record(items=request.list_of(request.enum_of(["x"]), least=2))
    chat = build_chat(tiny["llava"])
    for seed in range(8):
        reply = chat.invoke("Hi", schema=same, temperature=2.0, seed=seed)
        assert json.loads(reply.text) == {"items": ["x", "x"]}


def test_a_prompt_past_the_context_is_named_as_that(tiny):
    assert ask("Why? " * 2000, CHART, model=tiny["llava"]).error.kind == "context"


def test_a_folder_that_holds_no_model_is_refused(tmp_path):
    with pytest.raises(BdogError, match="Cannot load"):
        ask("Why?", model=f"local:{tmp_path}")


@pytest.mark.parametrize(("widened", "tolerance"), [(True, 0.002), (False, 0.04)])
def test_the_packed_kernels_give_the_plain_models_numbers(tiny, monkeypatch, widened, tolerance):
    import torch

    from bdog_graph.models.embedded import weights
    from bdog_graph.models.embedded.prompting import Prompter

    if not weights._has_x86_kernels():
        pytest.skip("nothing is packed on this processor")
    if not widened and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        # The same kernel also takes float32, which this processor can run.
        dtype, tolerance = torch.float32, 0.002
    else:
        dtype = torch.bfloat16
    monkeypatch.setattr(weights, "_placement", lambda: ("cpu", dtype))
    monkeypatch.setattr(weights, "_is_slow_at_bfloat16", lambda: widened)
    (plain, processor), (packed, _) = (
        weights.load(tiny["llava"].removeprefix("local:")) for _ in "12"
    )
    for model in (plain, packed):
        torch.manual_seed(0)
        for name, bias in model.named_parameters():  # all zero until now, which would prove nothing
            if name.endswith("bias"):
                bias.copy_(torch.randn(bias.shape) / 4)
    weights.pack_if_faster(packed)
    kinds = {type(module) for module in packed.modules()}
    assert torch.nn.Linear not in kinds
    assert (weights.HalfStoredLinear if widened else weights.BlockedLinear) in kinds
    inputs = Prompter(plain, processor).prepare(message(HOUSE, "Describe it."), 512).inputs
    with torch.inference_mode():
        expected = plain.float()(**inputs).logits
        got = packed(**inputs.to(torch.float32 if widened else dtype)).logits.float()
    assert (got - expected).norm() / expected.norm() < tolerance


@pytest.mark.parametrize(
    ("architecture", "where"),
    [
        ("llava", "choosing"),
        ("llava", "starting"),
        ("llava", "stepping"),
        ("instructblip", "choosing"),
    ],
)
def test_one_failing_job_fails_no_other(tiny, monkeypatch, architecture, where):
    from bdog_graph.models.embedded.batching import Generation
    from bdog_graph.models.embedded.decoding import Decoder

    chat = build_chat(tiny[architecture])
    asked = [message(HOUSE if n % 2 else CHART, f"Question {n}") for n in range(4)]
    limits = [30, 13, 30, 30]  # by which the failing one is told apart

    async def ask_all():
        calls = (
            chat.ainvoke(each, max_tokens=max_tokens)
            for each, max_tokens in zip(asked, limits, strict=True)
        )
        return await asyncio.gather(*calls, return_exceptions=True)

    def failing(real):
        def run(self, *arguments):
            if getattr(self, "decoder", self).max_tokens == 13:
                if where != "stepping":
                    raise RuntimeError("broken")
                real(self, *arguments)
                self.memory = self.memory[:1]  # too few layers, which only the model's step finds
                return None
            return real(self, *arguments)

        return run

    kind, method = (Decoder, "choose") if where == "choosing" else (Generation, "reserve")
    monkeypatch.setattr(kind, method, failing(getattr(kind, method)))
    replies = asyncio.run(ask_all())
    assert isinstance(replies.pop(1), RuntimeError | IndexError)
    assert all(reply.usage_metadata["output_tokens"] for reply in replies)


@needs("rapidocr")
def test_a_very_small_model_fills_a_form_from_the_right_page_and_invents_nothing():
    bill = pdf_of(text("Terms and conditions"), text("Total") + text("84.20", left=160))
    total = {"question": "What is the total?", "type": "number"}
    found = ask(image=bill, form={"total": total}, model=SMALLEST_MODEL).fields["total"]
    assert (found.value, found.grounds[0].regions[0].image) == (84.2, 1)
    form = {
        "day": {"question": "What is the date?", "type": "date"},
        "roof": "What colour is the roof?",
    }
    day, roof = ask(image=HOUSE, form=form, model=SMALLEST_MODEL).fields.values()
    assert (day.status, "red" in roof.value.lower(), roof.check == "unchecked") == (
        "not_shown",
        True,
        True,
    )
