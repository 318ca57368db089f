from pathlib import Path

from snakemake.exceptions import WorkflowError

from accelbench.config import schema
from accelbench.host import paths
from accelbench.host.errors import Fatal
from accelbench.host.tex import tex_engine
from accelbench.render import plots
from accelbench.workflow import fingerprints
from accelbench.workflow.fingerprints import revision
from accelbench.workflow.project import Project

# The files are read again, since Snakemake's YAML turns 1.10 into 1.1 and 010 into 8.
try:
    given = workflow.config_settings
    config = schema.layered(map(Path, given.configfiles), given.config)
    project = Project(schema.from_values(config), workflow)
    plots.check_all(project.config)
except Fatal as error:
    raise WorkflowError(str(error)) from None
# It also sets the two variables with which rules start their scripts. `script:` would leave the
# interpreter's path unquoted, and go by the script's date; each rule's `code` follows its contents.
project.export(config)

PAPER_FILES = fingerprints.of_files(paths.PAPER.rglob("*"))
PAPER_DATA = fingerprints.of_files((paths.PAPER / "data").rglob("*"))


wildcard_constraints:
    platform="[a-z0-9_-]+",
    shard="[0-9]+",
    figure="|".join(plots.PLOTS),
