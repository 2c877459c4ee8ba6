# Steering from contrastive pairs on a CPU, with a harmless behaviour: replying in capitals. It needs no SAE.
kind: matched
model: HuggingFaceTB/SmolLM2-135M-Instruct
dtype: float32
layer: 10
behaviour:
  pairs: shouting
  goal: induce
  judge: "steergauge.data.shouting:shouts"
  instruction: Reply in capital letters only.
gate: readable
methods: [mean-difference, probe, mean-difference-clamp, dense-random, prompting]
matching: {measure: kl, levels: [0.1, 0.5, 2.5]} # nats a token
prompts: {calibration: 6, fit: 30, neutral: 12}
max_new_tokens: 20
