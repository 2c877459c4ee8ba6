from steergauge.judges.coherence import CoherenceGate
from steergauge.judges.protocol import Exchange
from steergauge.pipeline.batches import EditBatch
from steergauge.pipeline.generate import GenerateGreedy
from steergauge.pipeline.judge import JudgeVerdicts
from toy_kind.schema import EXAMPLES


def run(study, folder, runner):
    batch = EditBatch([None], study.questions)
    unit = GenerateGreedy(study.model_spec(), batch, chat=True, max_new_tokens=study.max_new_tokens)
    (replies,) = runner.run("Generating", [unit])
    exchanges = list(map(Exchange, study.questions, replies["response"]))
    (verdicts,) = runner.run("Judging", [JudgeVerdicts(CoherenceGate(), exchanges)])
    EXAMPLES.write(folder, EXAMPLES.select(replies.join(verdicts)))
