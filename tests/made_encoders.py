"""Small speech encoders with random weights, saved by transformers as published ones are."""

import torch
import transformers

SIZES = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2}
WAVEFORM = {"conv_dim": [16] * 7, "num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}


def tiny_encoder(folder, kind="wav2vec2", head="", seed=0, normalize=True, **settings):
    """`head` ends the name of an automatic class, such as `ForCTC`."""
    torch.manual_seed(seed)
    if kind == "wav2vec2-bert":
        extractor = transformers.SeamlessM4TFeatureExtractor()
    else:
        extractor = transformers.Wav2Vec2FeatureExtractor(do_normalize=normalize)
        settings = WAVEFORM | settings
    config = transformers.AutoConfig.for_model(
        kind, **SIZES, intermediate_size=48, vocab_size=8, initializer_range=0.1, **settings
    )
    model = getattr(transformers, f"AutoModel{head}").from_config(config)
    for parameter in model.parameters():
        if parameter.ndim == 1:  # Fresh biases are zero, which would hide one left out.
            parameter.data += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    extractor.save_pretrained(folder)
    return folder
