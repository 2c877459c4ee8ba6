kind: toy
model: HuggingFaceTB/SmolLM2-135M-Instruct
questions: [Say why., Say how.]
