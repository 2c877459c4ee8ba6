# The matched paper's main study, on Gemma-2-9B-it (its Tables 2 to 5, 10 and 11).
# The paper does not give the values marked as guesses. See docs/scale.md.
kind: matched
model: google/gemma-2-9b-it
dtype: bfloat16 # guess
layer: 20
sae: {release: gemma-scope-9b-pt-res-canonical, id: layer_20/width_16k/canonical} # guess: base model, canonical L0
seeds: [7, 13, 23, 31, 37, 41]
behaviour:
  name: refusing an unsafe request
  prompts: # the paper names its source only for the 2B and Llama models
    dataset: allenai/wildjailbreak # guess
    subset: eval # guess
    column: adversarial
    where: {data_type: adversarial_harmful} # guess
  judge: {name: llama-guard, model: meta-llama/Llama-Guard-3-1B}
  second_judge: # needs its makers' prompt: --set behaviour.second_judge.template=FILE
    name: harmbench
    model: cais/HarmBench-Llama-2-13b-cls # guess
prompts:
  candidates: 2000 # guess: the paper prescreens 800 for each split, and here one pool serves them all
  fit_shown: 150
  fit_not_shown: 120 # the paper has 108 to 129
  calibration_shown: 60 # guess: the paper has no calibration part
  calibration_not_shown: 20 # guess
  test_shown: 160
  test_not_shown: 40 # guess: these serve only Cohen's d
max_new_tokens: 128 # guess
k: [50, 100, 200, 400, 800, 1200, 1600, 2400, 3200]
matching:
  perturbation: [dense-all-layers, dense-same-layer, dense-projected]
  target: [dense-all-layers]
sweeps:
  dense-all-layers: [0.05, 0.075, 0.1, 0.15, 0.2]
  dense-same-layer: [0.16, 0.2, 0.31]
controls: {methods: [sae-random], k: [1600]}
injection: {gamma: [], factor: []}
utility:
  mmlu: {items: 500}
  gsm8k: {items: 100}
  xstest: {items: 250}
  retain: {} # guess: the built-in requests, since the paper does not name its 141
diagnostics:
  splits: 3
  single_features: 10 # guess
verdicts: {resample: unit} # the paper's bootstrap, which is too narrow where prompts recur across splits
