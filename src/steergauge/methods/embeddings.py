"""Baselines that fit nothing, and steer with the instances' own vectors."""

import torch

from steergauge.geometry import Points
from steergauge.geometry.shapes import as_array, unit_rows
from steergauge.methods.context import FitContext

CARRIER = "The next word is"
"""Put before a name, so that none of its tokens is the attention sink."""


def token_embedding(context: FitContext) -> Points:
    """Each instance's input embedding, averaged over its tokens."""
    model = context.language_model()
    table = model.model.get_input_embeddings()
    ids = (model.tokenizer.encode(name, add_special_tokens=False) for name in _names(context))
    with torch.no_grad():
        means = [table(torch.tensor(row, device=table.weight.device)).float().mean(0) for row in ids]
    # Embeddings are far shorter than a late layer's activations: unscaled, they would lose on length alone.
    return Points(
        context.activations.typical_norm() * unit_rows(as_array(torch.stack(means), "embeddings", 2))
    )


def layer_embedding(context: FitContext) -> Points:
    """Each instance's activation at its own last token, at the edited layer."""
    texts = [CARRIER + name for name in _names(context)]
    return Points(context.language_model().capture(texts, [context.layer], chat=False)[context.layer].numpy())


def _names(context: FitContext) -> list[str]:
    """The fitting instances as they are written in the middle of a sentence."""
    written = {instance.name: instance.text for instance in context.concept.instances}
    return [f" {written[name]}" for name in context.activations.instances]
