# A matched study from contrastive pairs: which way of steering does most at equal cost?
#   steergauge plan study.yaml                  checks it and counts the work
#   steergauge run study.yaml --out runs/mine   runs or resumes it
#   steergauge vector runs/mine --method probe --out mine.safetensors
kind: matched
model: HuggingFaceTB/SmolLM2-135M-Instruct # a hub id or a folder
dtype: float32
layer: 10 # the output of this decoder block, from 0
# system: You are a helpful assistant.

behaviour:
  pairs: shouting # or your table: prompt, positive, negative. The positive reply shows the behaviour
  goal: induce # or remove
  # judge: "my_judge.py:shows" # with one, steered text is generated, gated and judged too
  # instruction: Reply in capital letters only. # for the method `prompting`
gate: readable # what a judged reply must pass; or coherence, the rules alone, which pass fluent nonsense

# Directions: mean-difference, probe, pca, trained, sae-features and dense-random. Each is added,
# unless its name goes on with -project, -clamp or -rotate. Any of these can end in -conditional.
methods: [mean-difference, probe, dense-random]
matching:
  measure: kl # nats a token from the unsteered model, on neutral text; or perturbation
  levels: [0.02, 0.1, 0.5]
seeds: [7] # each splits the pairs and draws a random direction anew: use several for a paper
