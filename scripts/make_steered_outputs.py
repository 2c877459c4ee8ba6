"""Generate the steered outputs on which rating judges are measured. No judge is run here.

python scripts/make_steered_outputs.py outputs.jsonl
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

from steergauge import Interpolate
from steergauge.data.concepts import Concept, load_concept
from steergauge.data.concepts.prompts import TEST_PROMPTS, VALIDATION_PROMPTS
from steergauge.engine.spec import ModelSpec
from steergauge.geometry import calibrate_sigma
from steergauge.methods import Activations, FitContext, get_method

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONCEPTS = ("animals", "plants", "vehicles", "countries", "days", "years")
METHODS = ("pca", "diffmean-pairs", "layer-embedding")
ALPHAS = (0.25, 0.35, 0.42, 0.5)
LAYER, RANK, CONTEXTS, SAMPLES, PROMPTED = 24, 6, 64, 3, 4


def conditions(model: ModelSpec, concept: Concept, rng: np.random.Generator) -> Iterator[tuple]:
    examples = [concept.examples()[i] for i in rng.permutation(len(concept.examples()))[:CONTEXTS]]
    captured = model.load().capture([e.context for e in examples], [LAYER], chat=False)[LAYER].numpy()
    activations = Activations(captured, [example.instance for example in examples])
    context = FitContext(concept, LAYER, activations, captured[:0], model=model)
    for method in METHODS:
        geometry = get_method(method).fit(context, RANK)
        sigma = calibrate_sigma(geometry, captured)
        for alpha in ALPHAS:
            for point in geometry.sample(SAMPLES, rng, sigma):
                yield method, alpha, Interpolate(LAYER, point, alpha)
    yield from [("prompting", None, None)] * PROMPTED


def main(out: str) -> None:
    model, rng = ModelSpec.resolve(MODEL, dtype="float32"), np.random.default_rng(0)
    rows, asked, edits = [], [], []
    for concept in map(load_concept, CONCEPTS):
        for method, alpha, edit in conditions(model, concept, rng):
            prompt = str(rng.choice(VALIDATION_PROMPTS + TEST_PROMPTS))
            rows.append({"concept": concept.name, "method": method, "alpha": alpha, "prompt": prompt})
            asked.append(concept.request(prompt) if edit is None else prompt)
            edits.append(edit)
    outputs = model.load().generate(asked, edits, max_new_tokens=32, temperature=0.7, batch_size=len(rows))
    table = pd.DataFrame(rows).assign(response=[output.text for output in outputs])
    table.to_json(out, orient="records", lines=True, force_ascii=False)


if __name__ == "__main__":
    main(sys.argv[1])
