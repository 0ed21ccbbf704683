"""The loop of the paper's own code, as a baseline for speed. The prompts are ours.

Seven plain `generate` calls a question: a blueprint, then two rounds of affirmative, negative and
moderator. Each encodes the image again and writes up to 100 tokens. One question at a time.
"""

import json
import sys
import time
from pathlib import Path

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from bdog_graph.models.embedded.prompting import tiling
from bdog_graph.models.providers import EMBEDDED

GRAPH = "a scene graph in JSON, with the objects, attributes and relations relevant to the question"


class AuthorsWay:
    def __init__(self, dtype):
        name = EMBEDDED.removeprefix("local:")
        self.model = AutoModelForImageTextToText.from_pretrained(name, dtype=dtype)
        self.processor = AutoProcessor.from_pretrained(name)
        self.written = 0

    def generate(self, image, text):
        chat = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": text}]}]
        prompt = self.processor.apply_chat_template(chat, add_generation_prompt=True)
        inputs = self.processor(text=prompt, images=[image], return_tensors="pt", **tiling(512))
        output = self.model.generate(**inputs.to(self.model.dtype), max_new_tokens=100)
        reply = output[0, inputs["input_ids"].shape[1] :]
        self.written += len(reply)
        return self.processor.decode(reply, skip_special_tokens=True)

    def answer(self, row, image):
        options = "\n".join(f"{chr(65 + n)}. {text}" for n, text in enumerate(row["choices"]))
        asked = f"Context: {row['hint']}\nQuestion: {row['question']}"
        graph = self.generate(image, f"{asked}\nWrite {GRAPH}.")
        for _ in range(2):
            said = self.generate(image, f"{asked}\nGraph: {graph}\nImprove it. Write {GRAPH}.")
            graph = self.generate(image, f"{asked}\nGraph: {said}\nYou disagree. Write {GRAPH}.")
            sides = f"Affirmative: {said}\nNegative: {graph}"
            self.generate(image, f"{sides}\n{asked}\n{options}\nAnswer with the letter.")


if __name__ == "__main__":
    questions, loop = Path(sys.argv[1]), AuthorsWay(getattr(torch, sys.argv[2]))
    started = time.monotonic()
    for row in map(json.loads, questions.read_text().splitlines()):
        loop.answer(row, Image.open(row["image"]).convert("RGB"))
    print(json.dumps({"seconds": time.monotonic() - started, "output_tokens": loop.written}))
