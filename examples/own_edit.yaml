kind: matched
model: HuggingFaceTB/SmolLM2-135M-Instruct
dtype: float32
layer: 16
edits:
  two-layers: {function: "examples/own_edit.py:two_layers", reference: [0.1]}
matching: {perturbation: [dense-same-layer, two-layers], target: []}

# The rest makes the study small: too small to decide much.
seeds: [7]
k: [256]
max_new_tokens: 24
prompts: {candidates: 120, fit_shown: 12, fit_not_shown: 12, calibration_shown: 8, calibration_not_shown: 0,
          test_shown: 12, test_not_shown: 2}
sweeps: {}
controls: {methods: []}
injection: {gamma: [], factor: []}
utility: {cloze: {items: 12}}
diagnostics: {single_features: 0}
