from pathlib import Path

import pandas as pd

from accelbench.analysis.claims import Judge
from accelbench.analysis.evidence import Evidence
from accelbench.analysis.measurements import write_csv
from accelbench.analysis.results import restore, save
from accelbench.steps import step

with step(snakemake) as this:
    verdicts = Judge(Evidence(restore(snakemake.input.results), this.config)).verdicts()
    write_csv(
        pd.DataFrame(verdicts).astype({"shared_cases": "Int64"}), Path(snakemake.output.table)
    )
    save(verdicts, snakemake.output.verdicts)
