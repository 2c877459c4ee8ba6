"""Where an edit applies, how large it measures, and what it leaves alone."""

import numpy as np
import pytest
import torch
from reference import Squash, forward
from tiny import tiny_model, tiny_tokenizer

from steergauge import Add, Clamp, Conditional, Interpolate, LanguageModel, ProjectOut, Rotate, UserError
from steergauge.engine.spec import LoadedSpec
from steergauge.store.keys import fingerprint

PROMPT = "Tell me a story."
VECTOR = torch.randn(32, generator=torch.Generator().manual_seed(1))


def generate(lm, edit, **options):
    return lm.generate([PROMPT], [edit], max_new_tokens=5, temperature=0, stop_tokens=[], **options)[0]


def test_the_first_new_token_is_steered_unless_only_generated_ones_are_edited(either_lm):
    edits = [None, *(Interpolate(1, VECTOR, 0.5, positions) for positions in ("all", "generated"))]
    unsteered, steered, later = either_lm.next_token_logprobs([PROMPT] * 3, edits)
    assert (steered - unsteered).abs().max() > 0.1
    torch.testing.assert_close(later, unsteered)


def test_every_token_but_the_first_is_edited(either_lm):
    in_prompt = len(either_lm.encode(PROMPT)) - 1
    counts = {
        positions: generate(either_lm, Add([2], VECTOR, 0.1, positions=positions)).edited_tokens
        for positions in ("all", "prompt", "generated")
    }
    assert counts == {"all": in_prompt + 4, "prompt": in_prompt, "generated": 4}


@pytest.mark.parametrize("layer", [0, 3])
def test_capture_and_edit_meet_the_same_tensor(either_lm, layer):
    replaced = either_lm.capture([PROMPT], [layer], [Interpolate(layer, VECTOR, alpha=1.0)])
    torch.testing.assert_close(replaced[layer][0], VECTOR)


def test_layers_are_block_outputs_before_the_final_norm(either_lm):
    tokens = torch.tensor([either_lm.encode(PROMPT)])
    captured = either_lm.capture([PROMPT], [0, 3])
    with torch.no_grad():
        states = either_lm.model(tokens, output_hidden_states=True).hidden_states
        torch.testing.assert_close(captured[0], states[1][:, -1])
        torch.testing.assert_close(either_lm.model.model.norm(captured[3]), states[-1][:, -1])


@pytest.mark.parametrize("positions", ["all", "prompt", "generated"])
def test_adding_at_one_layer_perturbs_by_its_coefficient(either_lm, positions):
    edit = Add([2], VECTOR, -0.2, positions=positions)
    (size,) = either_lm.perturbation([PROMPT], ["Once upon"], [edit])
    assert [generate(either_lm, edit).perturbation, size.deepest, size.injected] == pytest.approx([0.2] * 3)
    assert generate(either_lm, None).perturbation == 0


HIDDEN = torch.cat([torch.randn(20, 32, generator=torch.Generator().manual_seed(2)), VECTOR[None]])
UNIT = VECTOR / VECTOR.norm()


def test_a_clamp_sets_the_component_and_nothing_else():
    after = Clamp([0], VECTOR, 2.5).apply(HIDDEN, 0)
    torch.testing.assert_close(after @ UNIT, torch.full([21], 2.5))
    torch.testing.assert_close(*(ProjectOut([0], VECTOR).apply(each, 0) for each in (after, HIDDEN)))


@pytest.mark.parametrize("angle", [0.3, -0.3, 4.0])
def test_a_rotation_keeps_the_norm_and_stops_at_its_direction(angle):
    after = Rotate([0], VECTOR, angle).apply(HIDDEN, 0)
    torch.testing.assert_close(after.norm(dim=-1), HIDDEN.norm(dim=-1))
    apart = torch.cosine_similarity(HIDDEN[:-1], UNIT).acos()
    torch.testing.assert_close(torch.cosine_similarity(after[:-1], UNIT), (apart - angle).clamp_min(0).cos())


def test_a_conditional_edit_touches_only_where_its_probe_fires():
    changed = (Conditional(Add([0], VECTOR, 0.5), 2 * HIDDEN[0], -3.0).apply(HIDDEN, 0) != HIDDEN).any(dim=-1)
    assert changed.tolist() == (HIDDEN @ HIDDEN[0] > 1.5).tolist()
    assert 1 < changed.sum() < 20


@pytest.mark.parametrize(
    "edit", [Clamp([0], VECTOR, 2, 0), Rotate([0], VECTOR, 0), ProjectOut([0], VECTOR, 0)]
)
def test_no_strength_changes_nothing(edit):
    assert torch.equal(edit.apply(HIDDEN, 0), HIDDEN)


def test_an_edit_at_several_layers_is_measured_against_an_unedited_pass(either_lm):
    edit = Add([0, 2], VECTOR, 0.2)
    output = generate(either_lm, edit)
    prompt = either_lm.encode(PROMPT)
    edited, clean = (
        forward(either_lm, prompt + output.token_ids[:-1], len(prompt), each)[1][2][1:]
        for each in (edit, None)
    )
    expected = ((edited - clean).norm(dim=-1) / clean.norm(dim=-1)).mean()
    assert output.perturbation == pytest.approx(float(expected), rel=1e-4)
    assert np.isnan(generate(either_lm, edit, measure=False).perturbation)


def test_a_huge_first_activation_enters_no_statistic(either_lm):
    with torch.no_grad():
        either_lm.model.get_input_embeddings().weight[either_lm.tokenizer.bos_token_id] *= 1e5
    (tokens,) = either_lm.capture_tokens([PROMPT], [1])[1]
    assert tokens.norm(dim=-1).max() < 100
    assert generate(either_lm, Add([1], VECTOR, 1.0, scale=2.0)).perturbation > 2 / 100


def test_the_model_is_as_it_was_after_use_and_after_an_error(either_lm):
    class Broken(Squash):
        def apply(self, hidden, layer):
            raise ZeroDivisionError

    model = either_lm.model.train()

    def state():
        modules = [
            (type(m), m.training, len(m._forward_hooks), len(m._forward_pre_hooks)) for m in model.modules()
        ]
        weights = [(name, weight.tolist()) for name, weight in model.state_dict().items()]
        return modules, weights, model.config._attn_implementation

    before = state()
    generate(either_lm, Add([1], VECTOR, 0.5))
    with pytest.raises(ZeroDivisionError):
        generate(either_lm, Broken((1,)))
    assert state() == before


def test_updated_weights_are_noticed(either_lm):
    other = LanguageModel(tiny_model(seed=1), tiny_tokenizer())
    before = generate(either_lm, None)
    either_lm.model.load_state_dict(other.model.state_dict())
    assert generate(either_lm, None) == generate(other, None) != before


class Adapted(torch.nn.Module):
    """A layer that a plain attribute switches, as in peft."""

    def __init__(self, base):
        super().__init__()
        self.base, self._active = base, ["a"]

    def forward(self, hidden):
        return self.base(hidden) * {"a": 1, "b": -3}[self._active[0]]


CHANGES = {
    "data": lambda model: model.lm_head.weight.data.neg_(),
    "rows": lambda model: (up := model.model.layers[0].mlp.up_proj.weight.data).copy_(up.flip(0)),
    "attribute": lambda model: setattr(model.model.layers[0].self_attn, "scaling", 9.0),
    "module": lambda model: setattr(model.model.layers[0].mlp, "act_fn", torch.nn.Tanh()),
    "adapter": lambda model: setattr(model.model.layers[0].mlp, "_active", ["b"]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_any_change_to_a_model_reaches_its_outputs_and_its_key(change):
    lm = LanguageModel(tiny_model(), tiny_tokenizer())
    if change == "adapter":
        lm.blocks[0].mlp = Adapted(lm.blocks[0].mlp)
    before, key = generate(lm, None), fingerprint(LoadedSpec.of(lm))
    CHANGES[change](lm.model)
    assert generate(lm, None) == generate(LanguageModel(lm.model, lm.tokenizer), None) != before
    assert fingerprint(LoadedSpec.of(lm)) != key


def test_a_block_that_does_not_run_cannot_be_edited():
    lm = LanguageModel(tiny_model(), tiny_tokenizer(), shortcuts=False)
    lm.blocks[1].__class__ = type("Skipped", (torch.nn.Module,), {"__call__": lambda _, h, **__: h})
    with pytest.raises(UserError, match="skips block 1"):
        generate(lm, Add([1], VECTOR, 0.5))
    assert generate(lm, Add([3], VECTOR, 0.5)).perturbation == pytest.approx(0.5)


def test_a_users_own_hook_still_runs():
    lm = LanguageModel(tiny_model(), tiny_tokenizer())
    unhooked = generate(lm, None)
    lm.blocks[1].register_forward_hook(lambda module, inputs, output: -output)
    assert "hooks" in lm.plain_reason
    assert generate(lm, None).token_ids != unhooked.token_ids


def test_overflow_is_an_error_and_not_a_result(either_lm):
    with pytest.raises(UserError, match="NaN or infinity"):
        generate(either_lm, Add([0, 1, 2], VECTOR, 1e30))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda: Interpolate(4, VECTOR, 0.3), "from 0 to 3"),
        (lambda: Interpolate(-1, VECTOR, 0.3), "from 0 to 3"),
        (lambda: Interpolate(1, VECTOR[:8], 0.3), "has 8 entries"),
        (lambda: Interpolate(1, VECTOR * torch.nan, 0.3), "NaN"),
        (lambda: Interpolate(1, VECTOR, 0.3, "generate"), "Did you mean 'generated'"),
        (lambda: Add([1], VECTOR * 0, 0.3), "length 0"),
        (lambda: Add([1, 2, 3], [VECTOR, VECTOR], 0.3), "2 directions for 3 layers"),
        (lambda: Rotate([1], VECTOR[:8], 0.3), "has 8 entries"),
        (lambda: Conditional(Add([1], VECTOR, 0.3), VECTOR[:8]), "has 8 entries"),
        (lambda: Clamp([1], VECTOR, [1.0, 2.0]), "one finite value"),
        (lambda: VECTOR, "not an edit"),
    ],
)
def test_a_wrong_edit_is_refused_with_its_cause(tiny_lm, edit, message):
    with pytest.raises(UserError, match=message):
        generate(tiny_lm, edit())
