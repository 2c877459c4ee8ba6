"""Rebuild the recognition lexicons, all but that of days, which is written out.

    apt-get install wordnet-base && pip install country-converter
    python scripts/build_lexicons.py /usr/share/wordnet

lexicon_rules.yaml holds the WordNet roots of each category and the corrections.
"""

import csv
import re
import sys
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import yaml
from wordnet import WordNet
from wordnet_terms import Builder, listed

from steergauge.data.concepts.lexicon import Term, as_table, listed_forms
from steergauge.data.concepts.packaged import parse_rows, read_text

LEXICONS = Path(__file__).parents[1] / "src/steergauge/data/concepts/files/lexicons"
WORDNET_NOTICE = (
    "# From WordNet 3.0, Copyright 2006 by Princeton University. Its licence is in WORDNET-LICENSE.txt."
)


def check_countries(rows: list[dict[str, str]], regions: dict[str, str]) -> None:
    """The table must hold exactly the UN's members, each in its UN region. Nothing is copied: it is GPL."""
    # Its table is read directly because its own loader takes Namibia's code, NA, for a missing value.
    table = distribution("country-converter").locate_file("country_converter/country_data.tsv")
    known = csv.DictReader(table.read_text(encoding="utf-8").splitlines(), delimiter="\t")
    members = [country for country in known if country["UNmember"] and not country["obsolete"]]
    category_of = {region: category for category, names in regions.items() for region in listed(names)}
    expected = {member["name_short"]: category_of[member["UNregion"]] for member in members}

    def identify(name: str) -> str:
        matching = (m["name_short"] for m in members if re.search(m["regex"], name, re.IGNORECASE))
        return name if name in expected else next(matching, name)

    found = {identify(row["name"]): row["category"] for row in rows}
    if differences := expected.items() ^ found.items():
        sys.exit(f"countries.psv differs from country-converter: {sorted(differences)}")


def countries(rules: dict[str, Any]) -> list[Term]:
    rows = parse_rows(read_text("countries.psv"))
    check_countries(rows, rules["regions"])
    entries = [(row["name"], row["category"], row["forms"]) for row in rows]
    for category, names in rules["add"].items():
        entries += [(name, category, forms) for name, _, forms in (n.partition(";") for n in listed(names))]
    ambiguous = listed(rules["capital"])
    terms = [
        Term(
            name.lower(),
            category,
            "instance",
            "capital" if name in ambiguous else "none",
            listed_forms(forms.split(";")),
        )
        for name, category, forms in entries
    ]
    terms += [Term(name, None, "generic", "none", ()) for name in listed(rules["generic"])]
    return terms + [Term(name, None, "other", "none", ()) for name in listed(rules["idioms"])]


def years() -> list[Term]:
    exact = [Term(str(year), None, "instance", "date", ()) for year in range(1000, 2101)]
    return exact + [Term(f"{decade}s", None, "generic", "none", ()) for decade in range(1000, 2100, 10)]


def control(rules: dict[str, Any]) -> list[Term]:
    """Unrelated nouns have no wider family, so the control's lexicon is its own instances."""
    verbs = listed(rules["noun"])
    return [
        Term(row["name"], row["category"], "instance", "noun" if row["name"] in verbs else "none", ())
        for row in parse_rows(read_text("random.psv"))
    ]


def write(concept: str, terms: list[Term], *notices: str) -> None:
    text = "\n".join(["# Built by scripts/build_lexicons.py.", *notices, as_table(terms)])
    (LEXICONS / f"{concept}.psv").write_text(text, encoding="utf-8")
    print(concept, sum(term.role == "instance" for term in terms), "instances")


def main(folder: Path) -> None:
    rules = yaml.safe_load(Path(__file__).with_name("lexicon_rules.yaml").read_text(encoding="utf-8"))
    wordnet = WordNet(folder)
    for concept in ("animals", "plants", "vehicles"):
        write(concept, Builder(wordnet, concept, rules[concept]).terms(), WORDNET_NOTICE)
    write("countries", countries(rules["countries"]))
    write("years", years())
    write("random", control(rules["random"]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
