# MAxBench on google/gemma-3-1b-it, at the paper's size. The paper's summary does not give the values marked as guesses.
kind: recovery
model: google/gemma-3-1b-it
dtype: bfloat16 # guess
concepts: [animals, plants, vehicles, countries, days, years, random]
methods:
  [diffmean-r1, reft-r1, pca, factor-analysis, linear-probe, schatten-probe, diffmean-pairs, sae, mfa, spline,
   pca-linear, factor-analysis-linear, linear-probe-linear, schatten-probe-linear, diffmean-pairs-linear,
   mfa-linear, sae-single, diffmean-r1-add, reft-r1-add, isotropic, offset-only, token-embedding,
   layer-embedding, prompting, unsteered]
layer: 17 # guess: the paper says middle to late
ranks: &ranks [1, 2, 4, 8, 16] # the paper's range for SAE features; a guess for the other methods
rank_sweep: {ranks: *ranks}
alphas: [0.1, 0.2, 0.3, 0.4, 0.5, 0.7] # guess
splits: 10
validation: {samples: 30} # guess: as many as in the test
test: {samples: 30}
max_new_tokens: 128 # guess, from AxBench
temperature: 1.0 # guess, from AxBench
only_for:
  all: [spline]
sae: {release: gemma-scope-2-1b-it-res, id: layer_17_width_16k_l0_medium} # guess
mfa: # trained on the Pile, as in the paper
  dataset: monology/pile-uncopyrighted # guess
  tokens: 10000000 # guess
  components: 8000 # guess, from the mixtures that MFA's authors released
judge:
  name: rubric
  model: Qwen/Qwen3.6-27B # loaded in turn with the subject; add `url` to call a server instead
  dtype: bfloat16 # guess
