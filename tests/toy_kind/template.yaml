kind: toy
model: HuggingFaceTB/SmolLM2-135M-Instruct
questions: [Why?, How?]
