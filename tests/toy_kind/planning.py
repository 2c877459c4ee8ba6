from steergauge.pipeline.settings import Plan


def plan(study):
    count = len(study.questions)
    return Plan(study.model_spec(), count, count * study.max_new_tokens, count)
