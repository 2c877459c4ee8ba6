kind: matched
model: HuggingFaceTB/SmolLM2-135M-Instruct
dtype: float32
layer: 16
behaviour: "examples/own_behaviour.py:listing"
matching: {perturbation: [dense-same-layer], target: []}

# The rest makes the study small: too small to decide much.
seeds: [7]
k: [256]
max_new_tokens: 40
prompts: {candidates: 120, fit_shown: 12, fit_not_shown: 12, calibration_shown: 8, calibration_not_shown: 0,
          test_shown: 12, test_not_shown: 2}
sweeps: {}
controls: {methods: []}
injection: {gamma: [], factor: []}
utility: {cloze: {items: 12}}
diagnostics: {single_features: 0}
