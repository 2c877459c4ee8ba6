# Prompting, fine-tuning and steering at one cost, the prompt's, on eight of AxBench's text concepts.
# The table has Concept500's columns `description` and `genre` (Wu et al., 2025).
kind: suite
study: ask
settings:
  # The steered model shows such a concept in few of its replies when asked, so a larger one writes the pairs.
  behaviour: {goal: induce, wordings: 1, writer: {model: HuggingFaceTB/SmolLM2-1.7B-Instruct}}
  methods: [prompting, lora, mean-difference, mean-difference-first, dense-random]
  matching: {measure: kl, levels: [prompting]}
  lora: {steps: 10}
models: [HuggingFaceTB/SmolLM2-360M-Instruct]
behaviours: {table: axbench_descriptions.jsonl, where: {genre: text}, sample: 8, seed: 0}
