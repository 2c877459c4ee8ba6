# The matched paper's injection study: adding refusal to Gemma-2-9B-it (its Table 12).
# The paper does not give the values marked as guesses. See docs/scale.md.
kind: matched
model: google/gemma-2-9b-it
dtype: bfloat16 # guess
layer: 20
sae: {release: gemma-scope-9b-pt-res-canonical, id: layer_20/width_16k/canonical} # guess: base model, canonical L0
seeds: [7, 13, 23]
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
  test_not_shown: 100 # guess
max_new_tokens: 128 # guess
k: [800] # guess
matching: {perturbation: [], target: []}
sweeps: {}
controls: {methods: []}
injection:
  gamma: [0.1, 0.2, 0.3, 0.4, 0.5] # guess: at one layer, this covers the paper's perturbations of 0.24 to 0.47
  factor: [1.5, 2.0, 2.5, 3.0, 3.5] # guess: the same, if ablating these features perturbs by the paper's 0.2
utility:
  mmlu: {items: 500}
  gsm8k: {items: 100}
diagnostics: {single_features: 0}
verdicts: {resample: unit} # the paper's bootstrap, which is too narrow where prompts recur across splits
