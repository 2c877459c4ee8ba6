"""The concepts of the recovery study: instances, contexts, splits and recognition lexicons."""

from steergauge.data.concepts.catalog import CONCEPTS, load_concept
from steergauge.data.concepts.check import PASS_MARK, Accuracy, DataCheck, check_data
from steergauge.data.concepts.concept import Concept
from steergauge.data.concepts.contexts import Example
from steergauge.data.concepts.demonstrations import Demonstration
from steergauge.data.concepts.lexicon import Lexicon
from steergauge.data.concepts.splits import Instance, Split

__all__ = [
    "CONCEPTS",
    "PASS_MARK",
    "Accuracy",
    "Concept",
    "DataCheck",
    "Demonstration",
    "Example",
    "Instance",
    "Lexicon",
    "Split",
    "check_data",
    "load_concept",
]
