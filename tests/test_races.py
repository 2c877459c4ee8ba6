"""The benchmarks' peers do the same work as the engine. Nothing here is timed."""

import json
import sys
from dataclasses import replace
from types import SimpleNamespace

import gguf
import numpy as np
import pytest
import torch
from tiny import tiny_model
from transformers import AutoModelForCausalLM

from benchmarks.gguf_file import write_gguf
from benchmarks.llama_cpp import LlamaFailed, Times, against_llama_cpp, search_flags, time_llama_cpp
from benchmarks.plain_study import Script, Task, refine
from steergauge import Interpolate
from steergauge.data.concepts import load_concept
from steergauge.judges.protocol import Entity, Rating

PROGRAM = """\
#!{python}
import json, sys
with open({log!r}, "a") as log:
    print(json.dumps(sys.argv[1:]), file=log)
if "-broken" in sys.argv:
    sys.exit("invalid argument: -broken")
if "-shy" in sys.argv and len(open({log!r}).readlines()) == 1:
    sys.exit()
print(json.dumps(dict(t_pp=1.0, t_tg=2.0 if "-kvu" in sys.argv else 4.0)), end="\\n\\n")
"""


@pytest.fixture
def program(tmp_path):
    """Stands in for llama-batched-bench, and keeps its arguments in `calls`."""
    path = tmp_path / "bench"
    path.write_text(PROGRAM.format(python=sys.executable, log=str(tmp_path / "calls")))
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize("dtype, stored", [(torch.float32, "F32"), (torch.bfloat16, "BF16")])
def test_the_gguf_file_holds_the_same_model_at_the_same_precision(tmp_path, dtype, stored):
    model = tiny_model().to(dtype)
    write_gguf(model, tmp_path / "model.gguf")
    tensors = gguf.GGUFReader(tmp_path / "model.gguf").tensors
    assert {each.tensor_type.name for each in tensors if len(each.shape) == 2} == {stored}
    read = AutoModelForCausalLM.from_pretrained(tmp_path, gguf_file="model.gguf", dtype=dtype)
    torch.testing.assert_close(read.state_dict(), model.state_dict(), rtol=0, atol=0)


def test_the_race_is_skipped_with_advice_where_llama_cpp_is_missing(tiny_lm, tmp_path):
    (line,) = against_llama_cpp(tiny_lm, str(tmp_path / "absent"), 5, 2, 1, None)
    assert "skipped" in line and "GGML_NATIVE=ON" in line


def test_llama_cpp_runs_our_sizes_at_its_fastest_flags(tiny_lm, tmp_path, program):
    lines = list(against_llama_cpp(tiny_lm, program, 7, 4, 1, None))
    arguments = json.loads((tmp_path / "calls").read_text().splitlines()[-1])
    sizes = [arguments[arguments.index(flag) + 1] for flag in ("-npl", "-ntg", "-t")]
    assert sizes == ["7", "4", str(torch.get_num_threads())] and "-kvu" in arguments
    assert next(line.split() for line in lines if line.startswith("  llama.cpp  "))[1] == "14.0"


def test_a_failure_of_llama_cpp_is_reported_in_its_own_words(tiny_lm, program):
    with pytest.raises(LlamaFailed, match="invalid argument: -broken"):
        list(against_llama_cpp(tiny_lm, program, 5, 2, 1, "-broken"))


def test_llama_cpp_is_run_again_if_it_ends_before_it_has_printed(program):
    assert time_llama_cpp([program], "-shy") == Times(1.0, 4.0)


def test_the_search_passes_over_flags_that_a_build_lacks():
    def run(flags):
        if "-fa on" in flags:
            raise LlamaFailed
        return Times(0.0, 3.0 - ("f32" in flags) - ("-ub 64" in flags))

    tried = search_flags(run)
    assert min(tried, key=tried.get) == "-fa off -no-kvu -ctk f32 -ctv f32 -ub 64 -pps"


def test_the_scripts_grid_finds_a_peak_at_any_step_without_trying_most():
    coarse = [37, 57, 69, 78, 86, 93, 99, 106]
    for peak in range(37, 107):
        tried = refine(lambda steps, peak=peak: [-abs(step - peak) for step in steps], coarse)
        assert peak in tried and len(tried) <= 17


@pytest.fixture
def script(tiny_folder):
    task = Task(
        str(tiny_folder), "float32", "cpu", "days", "value", splits=2, layer=2, rank=2,
        validation=["Hi.", "Go on, please."], test=["And then?"], max_new_tokens=4, temperature=1e-4,
        strengths=[0.1, 0.2, 0.3, 0.4], coarse=[0, 3], batch_size=2,
    )  # fmt: skip
    rating = Rating(2, 1, 1, (Entity("monday"),))
    return Script(task, load_concept("days"), SimpleNamespace(judge=lambda asked: [rating] * len(asked)))


@torch.no_grad()
def test_the_plain_script_captures_and_steers_as_the_engine_does(script, tiny_lm):
    prompts, alphas = ["A rather long prompt.", "Hi.", "Go on."], np.array([0.2, 0.5, 0.8])
    points = script.capture(prompts)
    np.testing.assert_allclose(points, tiny_lm.capture(prompts, [2], chat=False)[2], atol=1e-4)
    edits = [Interpolate(2, point, alpha) for point, alpha in zip(points, alphas, strict=True)]
    outputs = tiny_lm.generate(prompts, edits, max_new_tokens=4, temperature=0)
    expected = [tiny_lm.tokenizer.decode(each.token_ids, skip_special_tokens=True) for each in outputs]
    assert script.generate(prompts, points, alphas) == expected


def test_the_plain_script_scores_its_test_outputs(script):
    script.task = replace(script.task, batch_size=256)
    result = script.run()
    assert result["alpha"] in result["grid"]
    assert result["scores"] == pytest.approx({"axbench": 3 / (1 / 2 + 1 + 1), "maxbench": 0.0})
