"""Random-weight models of the paper's open architectures, small enough to build in a second."""

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

_VISION = {"image_size": 32, "patch_size": 16, "hidden_size": 16, "intermediate_size": 32}
_LAYERS = {"num_hidden_layers": 2, "num_attention_heads": 2}
_SIZE = {"height": 32, "width": 32}
_TEMPLATE = (
    "{% for message in messages %}USER: {% for part in message.content %}"
    "{{ part.text if part.type == 'text' else '<image>' }}{% endfor %}{% endfor %} ASSISTANT:"
)


def _tokenizer(**special):
    alphabet = ["<s>", "</s>", "<image>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    core = Tokenizer(models.BPE({token: number for number, token in enumerate(alphabet)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=core,
        bos_token="<s>",
        eos_token="</s>",
        pad_token="</s>",
        extra_special_tokens=special,
    )


def _llama():
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_key_value_heads": 1, **_LAYERS}
    ends = {"bos_token_id": 0, "eos_token_id": 1, "max_position_embeddings": 8000}
    return hf.LlamaConfig(vocab_size=259, initializer_range=0.3, **ends, **shape)


def llava():
    vision = hf.CLIPVisionConfig(**_VISION, **_LAYERS)
    config = hf.LlavaConfig(vision_config=vision, text_config=_llama(), image_token_index=2)
    processor = hf.LlavaProcessor(
        hf.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=_SIZE),
        _tokenizer(image_token="<image>"),
        patch_size=16,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=_TEMPLATE,
    )
    return hf.LlavaForConditionalGeneration(config), processor


def instructblip():
    qformer = {"vocab_size": 259, "hidden_size": 16, "intermediate_size": 32, **_LAYERS}
    config = hf.InstructBlipConfig(
        vision_config=_VISION | _LAYERS,
        qformer_config=qformer | {"encoder_hidden_size": 16},
        text_config=_llama().to_dict(),
        num_query_tokens=4,
        image_token_index=2,
    )
    images = hf.BlipImageProcessorPil(size=_SIZE)
    processor = hf.InstructBlipProcessor(images, _tokenizer(), _tokenizer(), num_query_tokens=4)
    return hf.InstructBlipForConditionalGeneration(config), processor


def save(architecture, folder):
    torch.manual_seed(0)
    for part in {"llava": llava, "instructblip": instructblip}[architecture]():
        part.save_pretrained(folder)
    return f"local:{folder}"
