"""The conditions that a study file fixes. Those whose strength is solved for are in `matching`."""

from dataclasses import dataclass

from steergauge.analysis.matched.schema import Direction, Role
from steergauge.studies.matched.doses import Dose
from steergauge.studies.matched.methods import Method, Methods

_ABLATE = 0.0
"""The factor that removes a feature."""


@dataclass(frozen=True, eq=False)
class Condition:
    name: str
    role: Role
    method: Method | None = None
    dose: Dose | None = None
    strength: float | None = None
    """As the tables give it: none for an ablation."""
    direction: Direction = "removal"
    feature: int | None = None
    rank: int | None = None


def dosed(method: Method, role: Role, strength: float, direction: Direction = "removal") -> Condition:
    name = f"{_name(method, role)} strength={strength:.12g}"
    return Condition(name, role, method, Dose(method.steering, strength), strength, direction)


def _ablation(method: Method, role: Role) -> Condition:
    return Condition(_name(method, role), role, method, Dose(method.steering, _ABLATE))


def _name(method: Method, role: Role) -> str:
    layer = f" layer={method.layer}" if role == "layer-scan" else ""
    return method.name + layer + (f" k={method.k}" if method.k else "")


def references(methods: Methods) -> list[Condition]:
    study = methods.design.study
    conditions = [_ablation(methods.features("sae-ablate", methods.top(k)), "reference") for k in study.k]
    for name, edit in study.edits.items():
        if method := methods.adjustable(name, None):
            conditions += [dosed(method, "reference", strength) for strength in edit.reference]
    return conditions


def sweeps(methods: Methods) -> list[Condition]:
    study = methods.design.study
    conditions = []
    for name, strengths in study.sweeps.items():
        # A strength that is a reference already is on the curve as that.
        run_already = study.edits[name].reference if name in study.edits else ()
        for method in filter(None, dict.fromkeys(methods.adjustable(name, k) for k in study.k)):
            conditions += [dosed(method, "sweep", at) for at in strengths if at not in run_already]
    return conditions


def controls(methods: Methods) -> list[Condition]:
    study = methods.design.study
    conditions = []
    for name in study.controls.methods:
        if name == "dense-ablate":
            method = methods.flattened()
            conditions.append(Condition(name, "control", method, Dose(method.steering, 1.0)))
        else:
            conditions += [_ablation(methods.drawn(name, k), "control") for k in study.control_k]
    return conditions


def injections(methods: Methods) -> list[Condition]:
    study = methods.design.study
    curves = [(methods.added(), study.injection.gamma)]
    curves += [
        (methods.features("sae-amplify", methods.top(k)), study.injection.factor) for k in study.injection_k
    ]
    steered = [dosed(method, "sweep", at, "injection") for method, strengths in curves for at in strengths]
    return [Condition("unsteered injection", "unsteered", direction="injection"), *steered] if steered else []


def diagnostics(methods: Methods) -> list[list[Condition]]:
    """In groups that need one SAE each."""
    design = methods.design
    given = design.study.diagnostics
    first = []
    if given.layers:
        layers = sorted({*given.layers, methods.layer})
        first += [dosed(methods.same_layer(layer), "layer-scan", given.strength) for layer in layers]
    for rank, feature in enumerate(map(int, methods.top(given.single_features)), 1):
        method = methods.features("sae-ablate", methods.top(rank)[-1:])
        dose = Dose(method.steering, _ABLATE)
        first.append(
            Condition(f"sae-ablate rank={rank}", "single-feature", method, dose, feature=feature, rank=rank)
        )
    saes = (design.sae, *design.scan_saes) if design.scan_saes else ()
    return [first, *([_ablation(methods.scanned(sae, design.study.scan_k), "layer-scan")] for sae in saes)]
