# Eight methods on two concepts, in minutes on a CPU.
kind: recovery
model: HuggingFaceTB/SmolLM2-135M-Instruct
concepts: [animals, days]
methods: [pca, pca-linear, diffmean-r1, isotropic, offset-only, spline, prompting, unsteered]
layer: 24 # on validation prompts, lower layers garble this model's text and higher ones hardly steer
ranks: 16
alphas: [0.3, 0.38, 0.46]
splits: 4
tuning: pooled
validation: {samples: 1}
test: {samples: 4}
max_new_tokens: 28
temperature: 0.7 # at 1, a model this small is often garbled with no edit at all
per_concept:
  animals: {split_kinds: entity}
  days: {split_kinds: value, ranks: 4}
check_contexts: 200
