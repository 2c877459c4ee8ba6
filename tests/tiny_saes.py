"""Small random SAEs, built by SAELens."""

import sae_lens
import torch

KINDS = {
    "relu": (sae_lens.StandardSAE, sae_lens.StandardSAEConfig, {}),
    "jumprelu": (sae_lens.JumpReLUSAE, sae_lens.JumpReLUSAEConfig, {}),
    "gated": (sae_lens.GatedSAE, sae_lens.GatedSAEConfig, {}),
    "topk": (sae_lens.TopKSAE, sae_lens.TopKSAEConfig, {"k": 12}),
    "abstopk": (sae_lens.AbsTopKSAE, sae_lens.AbsTopKSAEConfig, {"k": 12}),
    "rescaled-topk": (
        sae_lens.TopKSAE,
        sae_lens.TopKSAEConfig,
        {"k": 12, "rescale_acts_by_decoder_norm": True},
    ),
}


def random_lens(kind="relu", width=32, size=64, hook="blocks.1.hook_resid_post", **settings):
    """Every parameter is random, so that leaving any of them out shows."""
    sae_class, config_class, extra = KINDS[kind]
    lens = sae_class(config_class(d_in=width, d_sae=size, **extra, **settings)).requires_grad_(False)
    lens.cfg.metadata.hook_name = hook
    generator = torch.Generator().manual_seed(0)
    for name, parameter in lens.named_parameters():
        values = 0.3 * torch.randn(parameter.shape, generator=generator)
        parameter.copy_(3 * values.abs() if name == "threshold" else values)
    return lens


def identity_lens(width=32):
    """Feature i is the positive part of dimension i."""
    lens = random_lens(width=width, size=width)
    lens.W_enc.data, lens.W_dec.data = torch.eye(width), torch.eye(width)
    lens.b_enc.zero_()
    lens.b_dec.zero_()
    return lens


def saved(lens, folder):
    lens.save_model(folder)
    return folder
