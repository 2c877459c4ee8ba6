"""A study from Python, on a model that is already loaded. Each `# %%` begins a notebook cell."""

# %%
from transformers import AutoModelForCausalLM, AutoTokenizer

import steergauge

name = "HuggingFaceTB/SmolLM2-135M-Instruct"
lm = steergauge.LanguageModel(AutoModelForCausalLM.from_pretrained(name), AutoTokenizer.from_pretrained(name))

# %%
study = {
    "concepts": ["days"],
    "methods": ["pca", "unsteered"],
    "per_concept": {"days": {"split_kinds": ["value"]}},
    "ranks": 4,
    "alphas": 0.3,
    "temperature": 0.7,
    "splits": 2,
    "test": {"samples": 2},
    "max_new_tokens": 24,
}
run = steergauge.run_study(study, "runs/notebook", model=lm)
print(run.summary[["method", "n", "concept_score", "maxbench"]])

# %%
outputs = run.stored("examples").merge(run.stored("conditions")[["condition_id", "method"]])
print(outputs.groupby("method")["response"].first())

# %%
figure = next(iter(run.figures.values()))
figure.savefig("runs/notebook-figure.pdf")
