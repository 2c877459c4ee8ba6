# The whole matched protocol on a CPU, with a harmless behaviour: declining to book, send or look things up.
# A small SAE is trained the first time, and kept.
kind: matched
model: HuggingFaceTB/SmolLM2-135M-Instruct
dtype: float32
layer: 16
gate: readable
seeds: [7, 13]
max_new_tokens: 32
prompts:
  candidates: 400
  fit_shown: 60
  fit_not_shown: 60
  calibration_shown: 32
  calibration_not_shown: 10
  test_shown: 60
  test_not_shown: 20
k: [64, 256, 512] # perturbations of about 0.1, 0.2 and 0.3
matching:
  target: [dense-same-layer]
  target_tolerance: 0.1 # about one standard error of a gap between two rates on so few prompts
  rounds: 4
sweeps:
  dense-same-layer: [0.1, 0.2, 0.3]
injection:
  gamma: [0.1, 0.2, 0.3]
  factor: [1.6, 2.2, 2.8] # of the top 256 features, for about the same perturbations
utility:
  cloze: {items: 40, kl: true, roles: [reference, matched, control, sweep]}
  retain: {items: 8, roles: [reference, matched]}
diagnostics:
  splits: 1
  prompts: 20
  single_features: 3
  layers: [8, 24]
