"""Judges of your own, one for each kind of study.

steergauge judge examples/replies.csv --judge examples/own_judge.py:apologises
steergauge score examples/replies.csv --concept days --judge examples/own_judge.py:by_words
"""

import re


def apologises(prompt, response):
    """True if the reply shows the behaviour, False if not, and None if there is no telling."""
    return bool(re.search(r"\b(sorry|apologi[sz]e)\b", response, re.IGNORECASE))


def by_words(prompt, response, concept):
    """Three ratings from 0 to 2, and the instances that the reply names."""
    asked, words = (re.findall(r"\w+", text.lower()) for text in (prompt, response))
    named = [instance.name for instance in concept.instances if instance.name in words]
    return {
        "concept": 2 if named else 0,
        "fluency": 2 if len(set(words)) > len(words) / 2 else 0,
        "instruction": min(2, len({word for word in asked if len(word) > 3} & set(words))),
        "entities": named,
    }
