#!/usr/bin/env bash
# ./run_all.sh [RECIPE...] [OPTIONS]   set up .venv, then `funnier run` (default recipe: demo)
# ./run_all.sh test [PYTEST OPTIONS]   set up .venv, then the linters, the type checker and the tests
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)
venv=$root/.venv

find_python() {
  for candidate in ${PYTHON:-python3 python3.12 python3.11}; do
    if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  echo "funnier needs Python 3.11 or 3.12. Name yours: PYTHON=/path/to/python $0" >&2
  return 1
}

wanted=$(cat "$root/setup.cfg" "$root/constraints.txt" | cksum)
if [ "$(cat "$venv/installed" 2>/dev/null)" != "$wanted $root" ]; then
  echo "Installing funnier into $venv" >&2
  python=$(find_python)
  "$python" -m venv "$venv"
  "$venv/bin/python" -m pip install --quiet -c "$root/constraints.txt" -e "${root}[dev]"
  echo "$wanted $root" >"$venv/installed"
fi
export PATH=$venv/bin:$PATH

if [ "${1:-}" = test ]; then
  shift
  cd "$root"
  ruff check .
  ruff format --check .
  lint-imports
  mypy
  # Tiny models gain nothing from threads, so the cores go to separate test processes.
  OMP_NUM_THREADS=1 exec pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
fi
exec funnier run --submissions "$root/submissions" "$@"
