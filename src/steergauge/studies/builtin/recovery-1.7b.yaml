# MAxBench's protocol on SmolLM2-1.7B: its ten methods, one layer for all, and interpolation.
kind: recovery
model: HuggingFaceTB/SmolLM2-1.7B-Instruct
concepts: [animals, days, random]
methods:
  [pca, diffmean-r1, pca-linear, reft-r1, linear-probe, factor-analysis, diffmean-pairs, schatten-probe,
   sae, mfa, spline, isotropic, offset-only, prompting, unsteered]
layer: 21 # where pca did best on validation prompts
ranks: 16
alphas: [0.4, 0.5, 0.6] # under these pca steers nothing there, and over them its text collapses
splits: 4
tuning: pooled
validation: {prompts: 3, samples: 1}
test: {prompts: 20, samples: 1}
max_new_tokens: 64
stop_loops: true
temperature: 0.7
per_concept:
  animals: {split_kinds: entity}
  days: {split_kinds: value, ranks: 4} # five fitting days span four directions
only_on: # what a CPU has time for; the control has pca alone
  diffmean-r1: &both [animals, days]
  prompting: *both
  unsteered: *both
  pca-linear: *both
  spline: days
  reft-r1: animals
  linear-probe: animals
  factor-analysis: animals
  diffmean-pairs: animals
  schatten-probe: animals
  sae: animals
  mfa: animals
  isotropic: animals
  offset-only: animals
sae: {train: {tokens: 8000, expansion: 1}} # both are far smaller than the paper's
mfa: {tokens: 8000, components: 32}
check_contexts: 48
