"""A concept's terms from WordNet's hierarchy, and how much evidence each needs."""

import re
from typing import Any

from wordnet import ANIMAL, FOOD, PERSON, PLANT, WordNet

from steergauge.data.concepts.lexicon import Evidence, Role, Term
from steergauge.data.concepts.packaged import parse_rows, read_text

GROUP_SIZE = 40
"""A name with this many kinds below it ("rodent") is a group, and not an instance."""
_UNMARKED_SLURS = re.compile(r"\b(?:kaffir|squaw|hottentot|gypsy|jew\b|coon\b)")


class Builder:
    """One concept's terms."""

    def __init__(self, wordnet: WordNet, concept: str, rules: dict[str, Any]) -> None:
        self.wordnet = wordnet
        self.rules = rules
        self.instances = {row["name"]: row["category"] for row in parse_rows(read_text(f"{concept}.psv"))}
        self.category_of: dict[str, str] = {}
        for category, roots in reversed(rules["categories"].items()):  # so the first to claim a synset wins
            for root in listed(roots):
                self.category_of.update(dict.fromkeys(wordnet.below(root), category))
        for root in listed(rules["without"]):
            for offset in wordnet.below(root):
                self.category_of.pop(offset, None)

    def terms(self) -> list[Term]:
        terms = self._single_words()
        terms |= self._phrases(terms)
        terms = self._corrected(terms)
        return [*sorted(terms.values()), *sorted(self._look_alikes(terms))]

    def _sense(self, name: str) -> str:
        return next(offset for offset in self.wordnet.senses[name] if offset in self.category_of)

    def _lemmas(self) -> set[str]:
        lemmas = {lemma for offset in self.category_of for lemma in self.wordnet.synsets[offset].lemmas}
        return {lemma for lemma in lemmas if re.fullmatch(r"[A-Za-z' -]{3,}", lemma) and self._polite(lemma)}

    def _polite(self, lemma: str) -> bool:
        """Leave out old names built on a slur or an obscenity."""
        if _UNMARKED_SLURS.search(lemma.lower()):
            return False
        senses, synsets = self.wordnet.senses, self.wordnet.synsets
        marks = {senses[mark][0] for mark in ("ethnic slur", "disparagement")} | set(senses["obscenity"])
        words = [word for word in re.split(r"[ '-]", lemma.lower()) if word in senses]
        return not any(marks & set(synsets[senses[word][0]].usages) for word in words)

    def _term(self, name: str, evidence: Evidence) -> Term:
        sense = self._sense(name)
        role: Role = "group" if len(self.wordnet.descendants(sense)) >= GROUP_SIZE else "instance"
        return Term(name, self.category_of[sense], role, evidence, ())

    def _evidence(self, word: str) -> Evidence | None:
        """How much a word needs to be believed, or None if it nearly always means something else."""
        wordnet, first = self.wordnet, self.wordnet.senses[word][0]
        product = self.rules["products"] and wordnet.synsets[first].topic in (ANIMAL, FOOD, PLANT)
        if wordnet.other_uses[word] > wordnet.noun_uses[word] + 2:
            return None
        if first in self.category_of or product:
            return "noun" if wordnet.other_uses[word] else "none"
        return None if wordnet.noun_uses[word] + wordnet.other_uses[word] else "cue"

    def _single_words(self) -> dict[str, Term]:
        words = (lemma for lemma in self._lemmas() if lemma.islower() and lemma.isalpha())
        return {word: self._term(word, evidence) for word in words if (evidence := self._evidence(word))}

    def _phrases(self, singles: dict[str, Term]) -> dict[str, Term]:
        heads = {*singles, *self.instances, *listed(self.rules["group"]), *listed(self.rules["generic"])}
        phrases = {}
        for lemma in sorted(self._lemmas()):
            name = lemma.lower()
            words = re.split(r"[ -]", name)
            if len(set(words)) < 2 or self.wordnet.senses[name][0] not in self.category_of:
                continue
            if words[-1] in heads:
                phrases[name] = self._term(name, "none")
            elif lemma.islower():  # "painted lady" may be meant literally; with a capital, it is Latin
                phrases[name] = self._term(name, "cue")
        return phrases

    def _corrected(self, terms: dict[str, Term]) -> dict[str, Term]:
        added = {name: category for category, names in self.rules["add"].items() for name in listed(names)}
        for name, category in (added | self.instances).items():
            terms[name] = Term(name, category, "instance", "none", ())
        for role in ("group", "generic"):
            terms |= {name: Term(name, None, role, "none", ()) for name in listed(self.rules[role])}
        for evidence in ("none", "noun", "cue"):
            terms |= {name: terms[name]._replace(evidence=evidence) for name in listed(self.rules[evidence])}
        for name in listed(self.rules["drop"]):
            terms.pop(name, None)
        for name in sorted(terms):
            self._fold(name, terms)
        return {name: term._replace(forms=term.forms + self._plurals(name)) for name, term in terms.items()}

    def _fold(self, name: str, terms: dict[str, Term]) -> None:
        """Make "oak tree" a form of "oak", and "farm animal" as general as "animal"."""
        stem, _, head = name.rpartition(" ")
        if head not in terms or terms[head].role == "instance" or not stem or name in self.instances:
            return
        if stem in terms and terms[stem].role == "instance":
            terms[stem] = terms[stem]._replace(forms=(*terms[stem].forms, name))
            del terms[name]
        elif name in self.wordnet.senses and len(self.wordnet.descendants(self.wordnet.senses[name][0])) > 5:
            terms[name] = terms[name]._replace(role="group")

    def _plurals(self, name: str) -> tuple[str, ...]:
        stem, space, head = name.rpartition(" ")
        return tuple(stem + space + plural for plural in self.wordnet.plurals.get(head, ()) if plural != head)

    def _look_alikes(self, terms: dict[str, Term]) -> list[Term]:
        """Set phrases that hold a name and are not the thing: "hot dog", "bear market", "bear in mind"."""
        wordnet = self.wordnet
        taken = {*terms, *(form for term in terms.values() for form in term.forms)}
        phrases = set(listed(self.rules["idioms"]))
        for phrase in {*wordnet.senses, *wordnet.other_words} - taken:
            words = re.split(r"[ -]", phrase)
            named = [terms[word] for word in words if word in terms]
            if len(words) < 2 or not named or not re.fullmatch(r"[a-z' -]+", phrase):
                continue
            if phrase in wordnet.senses:
                sense = wordnet.senses[phrase][0]
                elsewhere = sense not in self.category_of and wordnet.synsets[sense].topic != PERSON
                # "Dog food" is still about dogs, but an ambiguous modifier takes the phrase's meaning.
                misleads = words[-1] in terms or any(term.evidence != "none" for term in named)
                if elsewhere and misleads and self._polite(phrase):
                    phrases.add(phrase)
            elif len(words) > 2 and any(term.evidence != "none" for term in named):
                phrases.add(phrase)
        return [Term(phrase, None, "other", "none", ()) for phrase in phrases]


def listed(names: str) -> list[str]:
    return [name.strip() for name in names.split(",") if name.strip()]
