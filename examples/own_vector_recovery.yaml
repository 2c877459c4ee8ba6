# Run examples/own_vector.py first. Then: steergauge run examples/own_vector_recovery.yaml --out runs/animals
kind: recovery
model: HuggingFaceTB/SmolLM2-135M-Instruct
concepts: [animals]
vectors:
  imported: {file: animals.gguf}
methods: [diffmean-r1-add, unsteered]
layer: 24
alphas: [0.4, 0.7]
splits: 2
per_concept: {animals: {split_kinds: [entity]}}
validation: {samples: 2}
test: {samples: 4}
max_new_tokens: 32
temperature: 0.7
