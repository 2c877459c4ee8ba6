# A recovery study: does a method's geometry hold the whole concept, and only it?
#   steergauge plan study.yaml                  checks it and counts the work
#   steergauge run study.yaml --out runs/mine   runs or resumes it
# As it stands it takes a few minutes on a CPU. `steergauge list` shows what can be named.
kind: recovery
model: HuggingFaceTB/SmolLM2-135M-Instruct # a hub id or a folder
# dtype: bfloat16                          # by default, the fastest that suits the device

concepts: [animals] # built-in names, or tables such as my_instruments.csv
methods: [pca, diffmean-r1, prompting, unsteered] # built-in names, or my_method.py:function

# Where several values are given, the validation prompts choose among them.
layer: 24 # the output of this decoder block, from 0; `auto` finds one for a new model
ranks: [16]
alphas: [0.3, 0.4] # h ← (1−α)h + αp

splits: 3 # intervals are over splits; the paper has 10
tuning: pooled # one choice for all splits, which suits few samples; the paper's is per-split
validation: {samples: 2} # outputs for each of five prompts; the paper has 30
test: {samples: 4}
max_new_tokens: 32
temperature: 0.7

judge: embedded # needs no key or GPU
# judge: {name: rubric, model: Qwen/Qwen3.6-27B} # the paper's; add `url` for an OpenAI-compatible server
