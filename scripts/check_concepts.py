"""Run the data check on every context of each concept, and print the rows of the data card's table.

python scripts/check_concepts.py HuggingFaceTB/SmolLM2-360M-Instruct [CONCEPT ...]
"""

import sys

from steergauge.data.concepts import CONCEPTS, check_data, load_concept
from steergauge.engine.spec import ModelSpec


def main(model: str, *names: str) -> None:
    lm = ModelSpec.resolve(model, dtype="bfloat16").load()
    print("| Concept | Kind | n | Top-1 | Top-5 | Continuation |\n|---|---|---|---|---|---|")
    for name in names or CONCEPTS:
        examples = load_concept(name).examples()
        scored = lm.score([e.context for e in examples], [e.continuation for e in examples], chat=False)
        check = check_data(examples, [row.ranks for row in scored])
        for row in (*sorted(check.kinds, key=lambda accuracy: accuracy.kind), check.overall):
            shares = f"{row.top1:.0%} | {row.top5:.0%} | {row.continuation:.0%}"
            print(f"| {name} | {row.kind} | {row.n} | {shares} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
