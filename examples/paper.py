"""Tables and figures for a paper, from one finished run or several.

python examples/paper.py OUT RUN [RUN ...]
"""

import sys
from pathlib import Path

import steergauge

out, *runs = map(Path, sys.argv[1:])
report = steergauge.side_by_side(runs) if len(runs) > 1 else steergauge.open_run(runs[0])
report.save(out)

print(r"% In the preamble: \usepackage{booktabs,graphicx}")
print(rf"\graphicspath{{{{{out.as_posix()}/}}}}")
for file in sorted(out.glob("*/*.tex")):
    print(rf"\input{{{file.with_suffix('').as_posix()}}}")
