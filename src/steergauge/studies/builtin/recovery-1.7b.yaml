# Nine of MAxBench's ten methods and the main baselines on SmolLM2-1.7B, in about an hour of one CPU core.
# Add reft-r1, which trains through the model for each split, if you have the time or a GPU.
kind: recovery
model: HuggingFaceTB/SmolLM2-1.7B-Instruct
dtype: bfloat16
concepts: [animals, days]
methods:
  [pca, diffmean-r1, offset-only, prompting, unsteered, linear-probe, factor-analysis, diffmean-pairs,
   schatten-probe, spline, sae, mfa, pca-linear]
layer: 21 # of 15, 18, 20, 21 and 22, where pca did best on the validation prompts of animals
ranks: 16
alphas: auto
splits: 3
tuning: pooled
validation: {prompts: 32, samples: 1}
test: {prompts: 20, samples: 1}
max_new_tokens: 24
temperature: 0.7
per_concept:
  animals: {split_kinds: entity}
  days: {split_kinds: value, ranks: 4} # five fitting days span four directions
only_on:
  pca-linear: [animals]
sae: {train: {tokens: 20000, expansion: 1}} # both are far smaller than the paper's
mfa: {tokens: 20000, components: 64}
check_contexts: 48
