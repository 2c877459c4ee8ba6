kind: recovery
model: HuggingFaceTB/SmolLM2-135M-Instruct
concepts: [days]
methods: ["examples/own_method.py:prototypes", pca, unsteered]
layer: 24
ranks: [4]
alphas: [0.3, 0.4]
splits: 2
per_concept: {days: {split_kinds: [value]}}
validation: {samples: 2}
test: {samples: 4}
max_new_tokens: 32
temperature: 0.7
