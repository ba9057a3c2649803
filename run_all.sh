#!/usr/bin/env bash
# ./run_all.sh [RECIPE...] [OPTIONS]   set up .venv, then `funnier run` (default recipe: demo)
# ./run_all.sh suggest ready HEADLINE  set up .venv, then this command; or rate, explain, predict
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

# Colab and stock Debian have no ensurepip, and Debian no pip either.
make_venv() {
  local python
  python=$(find_python)
  if "$python" -c 'import ensurepip' 2>/dev/null; then
    "$python" -m venv "$venv"
    return
  fi
  "$python" -m venv --without-pip "$venv"
  "$python" -m pip --python "$venv/bin/python" install --quiet pip 2>/dev/null && return
  "$venv/bin/python" - "$venv/pip.whl" <<'END'
import os, re, sys, urllib.parse, urllib.request

page = os.environ.get("PIP_INDEX_URL", "https://pypi.org/simple").rstrip("/") + "/pip/"
try:
    links = urllib.request.urlopen(page, timeout=60).read().decode()
    link = re.search(r'href="([^"#]*pip-26\.3\.1-py3-none-any\.whl)', links)[1]
    urllib.request.urlretrieve(urllib.parse.urljoin(page, link), sys.argv[1])
except (OSError, TypeError) as error:
    sys.exit(f"Cannot get pip from {page} ({error}). Install python3-venv, then run this again.")
END
  "$venv/bin/python" "$venv/pip.whl/pip" install --quiet --ignore-installed pip
  rm "$venv/pip.whl"
}

# PyPI's torch is built for CUDA 13: driver 580 and compute capability 7.5 upwards.
# This names the build for an older driver or card, and prints nothing otherwise.
torch_build() {
  nvidia-smi --query-gpu=compute_cap,driver_version --format=csv,noheader 2>/dev/null | awk -F, '
    $1 + 0 >= 5 && $2 + 0 >= 525 { if ($1 + 0 < 7.5) old_card = 1; if ($1 + 0 >= 10) new_card = 1
                                   if ($2 + 0 < 580) old_driver = 1 }
    END { if (old_card || old_driver) print (new_card && !old_card ? "cu129" : "cu126") }' || true
}

# Compiling every module is most of an install. Python compiles the few that it imports, and keeps
# them unless it is told not to.
install() {
  local compile=--no-compile
  [ -z "${PYTHONDONTWRITEBYTECODE:-}" ] || compile=--compile
  "$venv/bin/python" -m pip install --quiet "$compile" -c "$root/constraints.txt" "$@"
}

# A first answer should not wait for the linters, ONNX and Dask.
case ${1:-} in
  rate | suggest | explain | predict) extras= ;;
  *) extras='[dev]' ;;
esac
if [ -n "$extras" ] && [ -e "$venv/without-extras" ]; then
  rm -f "$venv/installed"
fi

wanted="$(cat "$root/setup.cfg" "$root/constraints.txt" | cksum) $root"
build=$(torch_build)
# What suits a GPU also serves a machine without one, such as a cluster's login node.
installed=$(cat "$venv/installed" 2>/dev/null || true)
if [ "$installed" != "$wanted $build" ] && [ "${installed% *} " != "$wanted $build" ]; then
  echo "Installing funnier into $venv" >&2
  make_venv
  if [ -n "$build" ]; then
    torch=$(grep '^torch==' "$root/constraints.txt")
    index=${TORCH_INDEX:-https://download.pytorch.org/whl}/$build
    install --retries 1 --extra-index-url "$index" "$torch+$build" ||
      echo "This GPU needs $torch+$build, which could not be installed from $index." \
        "Going on with plain $torch, which will use the CPU. See docs/hardware.md." >&2
  fi
  install -e "$root$extras"
  if [ -n "$extras" ]; then rm -f "$venv/without-extras"; else touch "$venv/without-extras"; fi
  echo "$wanted $build" >"$venv/installed"
fi
# Colab names a matplotlib backend that only its own Python has.
export MPLBACKEND=Agg
export PATH=$venv/bin:$PATH

if [ "${1:-}" = test ]; then
  shift
  cd "$root"
  ruff check .
  ruff format --check .
  lint-imports
  mypy
  # Tiny models gain nothing from threads, so the cores go to separate test processes.
  OMP_NUM_THREADS=1 exec pytest -q --numprocesses auto --maxprocesses 4 --dist worksteal "$@"
fi
[ -n "$extras" ] || exec funnier "$@"
[ $# -eq 0 ] || exec funnier run --submissions "$root/submissions" "$@"

funnier run --submissions "$root/submissions"
printf '\nThe model `ready` is trained on the real data, and comes with the package:\n'
printf '\n$ ./run_all.sh rate ready "Man bites <dog/>" cat lawyer sandwich\n'
funnier rate ready "Man bites <dog/>" cat lawyer sandwich
printf '\n$ ./run_all.sh suggest ready "Central bank raises interest rates" --top 5\n'
funnier suggest ready "Central bank raises interest rates" --top 5
