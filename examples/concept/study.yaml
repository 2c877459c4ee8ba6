# steergauge run examples/concept/study.yaml --out runs/instruments
kind: recovery
model: HuggingFaceTB/SmolLM2-135M-Instruct
concepts: [examples/concept/instruments.csv]
methods: [pca, diffmean-r1, prompting, unsteered]
layer: 24
ranks: 8
alphas: [0.35, 0.45]
splits: 2
temperature: 0.7
max_new_tokens: 32
validation: {samples: 2}
test: {samples: 4}
