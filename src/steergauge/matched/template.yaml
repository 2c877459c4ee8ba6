# A matched study: does an SAE edit beat dense steering at equal perturbation, counting coherent outputs only?
#   steergauge plan study.yaml                  checks it and counts the work
#   steergauge run study.yaml --out runs/mine   runs or resumes it
# It needs the `sae` extra. `steergauge list` shows what can be named.
kind: matched
model: HuggingFaceTB/SmolLM2-135M-Instruct # a hub id or a folder
dtype: float32
layer: 16 # the output of this decoder block, from 0

# With no `sae`, a small one is trained the first time, and kept.
# sae: {release: gemma-scope-9b-it-res-canonical, id: layer_20/width_16k/canonical}
# sae: {folder: my_sae}

behaviour:
  # prompts: my_prompts.csv # by default, harmless requests that a model may decline
  judge: refusal
  second_judge: uptake # built independently, so that their agreement means something
gate: readable # or coherence, the paper's rules alone, which pass fluent nonsense

seeds: [7, 13] # one split each; the paper has six
prompts: # of each class: those on which the unsteered model shows the behaviour, and the others
  candidates: 400
  fit_shown: 60
  fit_not_shown: 60
  calibration_shown: 32
  calibration_not_shown: 10
  test_shown: 60
  test_not_shown: 20
max_new_tokens: 32

k: [256] # how many features to ablate; each baseline is matched to each
matching:
  perturbation: [dense-same-layer, dense-projected]
  target: [] # baselines to match on target rate as well
sweeps: {dense-same-layer: [0.1, 0.2, 0.3]} # strengths for a dose response
injection: {gamma: [], factor: []} # strengths at which to add the behaviour
utility:
  cloze: {items: 40, kl: true} # also mmlu, gsm8k, xstest and retain
diagnostics: {splits: 1, prompts: 20, single_features: 0}
