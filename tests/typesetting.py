"""What holds for every report that is saved for a paper."""

import re
import shutil
import subprocess

import pandas as pd


def compiled(folder, name):
    """The log of a compilation in which nothing is lost or overruns its page."""
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", name]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    log = (folder / name).with_suffix(".log").read_text("latin-1")
    assert done.returncode == 0, log[-1500:]
    assert not re.findall(r".*(?:Overfull|Float too large|Missing character).*", log)
    return log


def check_paper(report, out, *judges):
    """Saves it, compiles it if pdflatex is here, and returns the captions by file."""
    report.save(out)
    captions = pd.read_csv(out / "steergauge-index.csv").set_index("file")["caption"]
    captions = captions.filter(regex=r"/.*\.tex$")
    assert {name.partition("/")[0] for name in captions.index} == {"paper", "figures"}
    for name, caption in captions.items():
        source = (out / name).read_text("ascii")
        assert all(judge in caption for judge in judges), name
        said = re.search(r"(Brackets|Error bars|The bands) are .+\.$|No intervals are given\.$", caption)
        assert said and said[0][:12] in source, name
        if name.startswith("paper"):
            assert bool(said[1]) == bool(re.search(r"\d \{\[\}[+$\d]", source)), name
    if shutil.which("pdflatex"):
        compiled(out, "steergauge-all.tex")
    return captions
