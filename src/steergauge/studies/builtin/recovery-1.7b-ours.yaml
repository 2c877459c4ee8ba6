# recovery-1.7b with a layer for each method, and adding beside interpolating. Neither is in MAxBench.
kind: recovery
model: HuggingFaceTB/SmolLM2-1.7B-Instruct
concepts: [animals]
methods: [pca, pca-add, offset-only-add, prompting, unsteered]
layer: per-method
ranks: 16
alphas: [0.3, 0.4, 0.5, 0.6] # `auto` is finer, and takes half as long again
splits: 4
tuning: pooled
validation: {prompts: 4, samples: 1}
test: {prompts: 20, samples: 1}
max_new_tokens: 64
stop_loops: true
temperature: 0.7
per_concept:
  animals: {split_kinds: entity}
  days: {split_kinds: value, ranks: 4} # for --set concepts=days
check_contexts: 48
