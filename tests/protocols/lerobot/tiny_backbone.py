"""For LeRobot's environment: an untrained SmolVLM, by default tiny, for a SmolVLA to build on."""

import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

_SMALL = {
    "hidden_size": 64,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    # At the usual scale, random weights barely pass the inputs on.
    "initializer_range": 0.2,
}
TINY = {
    "text_config": {**_SMALL, "num_key_value_heads": 2, "head_dim": 32, "vocab_size": 32},
    "vision_config": {**_SMALL, "image_size": 64, "patch_size": 16},
}


def backbone(folder, instruction, sizes=TINY):
    special = {
        "image_token": "<image>",
        "fake_image_token": "<fake_token_around_image>",
        "global_image_token": "<global-img>",
    }
    words = dict.fromkeys(["<pad>", "<unk>", *special.values(), *instruction.split()])
    splitter = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "<unk>"))
    splitter.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=splitter, pad_token="<pad>", extra_special_tokens=special
    )
    transformers.SmolVLMProcessor(
        transformers.SmolVLMImageProcessor(), tokenizer, transformers.SmolVLMVideoProcessor()
    ).save_pretrained(folder)
    transformers.SmolVLMConfig(**sizes, pad_token_id=0).save_pretrained(folder)
    return folder
