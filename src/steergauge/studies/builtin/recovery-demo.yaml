# PCA against four baselines on animals, in minutes on a CPU.
kind: recovery
model: HuggingFaceTB/SmolLM2-135M-Instruct
concepts: [animals]
methods: [pca, offset-only, isotropic, prompting, unsteered]
layer: 24 # on validation prompts, lower layers garble this model's text and higher ones hardly steer
ranks: 16
alphas: auto
splits: 5
tuning: pooled
validation: {prompts: 30, samples: 1}
test: {prompts: 40, samples: 1}
max_new_tokens: 28
temperature: 0.7 # at 1, a model this small is often garbled with no edit at all
per_concept:
  animals: {split_kinds: entity}
  days: {split_kinds: value, ranks: 4} # for --set concepts=days
check_contexts: 200
