"""Print pip constraints that pin each dependency in pyproject.toml to its lower bound."""

import re
import tomllib
from itertools import chain
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirement in chain(project["dependencies"], *project["optional-dependencies"].values()):
    if bounded := re.match(r"([\w-]+)>=([\d.]+)", requirement):
        print(f"{bounded[1]}=={bounded[2]}")
