# Sourced by the scripts beside it. `environment DIR [EXTRAS]` installs this checkout into a
# virtual environment, again only when pyproject.toml has changed, and sets $bin.

environment() {
    venv="$root/$1"
    bin="$venv/bin"
    cmp -s "$root/pyproject.toml" "$venv/pyproject.toml" && return
    for python in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11 python} ""; do
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
    done
    if [ -z "$python" ]; then
        echo "WikiTrace needs Python 3.11 or newer. Install it, or name one with PYTHON=..." >&2
        exit 1
    fi
    echo "Setting up $1 ..." >&2
    [ -x "$bin/pip" ] || "$python" -m venv "$venv" >&2
    "$bin/python" -m pip install --quiet --disable-pip-version-check --editable "$root${2:-}" >&2
    cp "$root/pyproject.toml" "$venv/pyproject.toml"
}
