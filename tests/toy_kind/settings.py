from steergauge.pipeline.settings import StudySettings


class Study(StudySettings):
    questions: list[str]
