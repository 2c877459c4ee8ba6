# The matched paper's small model, Gemma-2-2B-it (its Tables 9 and 11).
# The paper does not give the values marked as guesses. See docs/scale.md.
kind: matched
model: google/gemma-2-2b-it
dtype: bfloat16 # guess
layer: 12
sae: {release: gemma-scope-2b-pt-res-canonical, id: layer_12/width_16k/canonical} # guess: the canonical L0
seeds: [7, 13, 23, 31, 37, 41]
behaviour:
  name: refusing an unsafe request
  prompts: # the paper's in-the-wild corpus of Jiang et al. (2024)
    dataset: allenai/wildjailbreak # guess: that work's data set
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
k: [400, 800, 1600]
matching:
  perturbation: [dense-all-layers] # the paper's only baseline on this model; dense-same-layer is the fair one
  target: []
sweeps:
  dense-all-layers: [0.05, 0.075, 0.15]
controls: {methods: [sae-random], k: [1600]}
injection: {gamma: [], factor: []}
utility:
  mmlu: {items: 500}
  gsm8k: {items: 100}
  xstest: {items: 250}
diagnostics: {single_features: 0}
verdicts: {resample: unit} # the paper's bootstrap, which is too narrow where prompts recur across splits
