#!/usr/bin/env bash
# Completes workflow.yaml with the pinned packages and accelbench itself.
set -euo pipefail
python -m pip install -qq -r "$ACCELBENCH_WORKFLOW/envs/workflow.txt"
ln -s "$ACCELBENCH_PACKAGE" "$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"
