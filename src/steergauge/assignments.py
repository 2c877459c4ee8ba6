"""KEY=VALUE, as `--set` takes it. What the value means is for the caller to say."""

from steergauge.errors import UserError


def split_assignment(assignment: str, *, example: str) -> tuple[str, str]:
    """The key, and the value as it was written. `example` is shown to someone who wrote something else."""
    key, equals, value = assignment.partition("=")
    if not equals or not key.strip():
        raise UserError(f"--set takes KEY=VALUE, as in --set {example}, and not '{assignment}'.")
    return key.strip(), value
