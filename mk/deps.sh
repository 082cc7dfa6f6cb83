#!/usr/bin/env bash
# Usage: deps.sh check|get GOAL      (run by make, which supplies the environment; see mk/deps.mk)
# `check` names what the goal's rows in deps.txt find missing. `get` also installs it: Debian
# packages when root (unless APT=no), otherwise conda-forge packages into $DEPS.
set -u

action=$1 goal=$2
here=$(dirname "$0")
# shellcheck source=mk/probes.sh
. "$here/probes.sh"

say() {
    echo "streamsan: $*" >&2
}

# Fills these arrays with the goal's rows whose probe fails.
find_missing() {
    names=() optional=() debian=() folders=() packages=()
    local goals name probe debian_packages folder conda_packages
    while IFS='|' read -r goals name probe debian_packages folder conda_packages; do
        [[ " $goals " =~ \ $goal(\?)?\  ]] || continue
        local mark=${BASH_REMATCH[1]}
        (eval "$probe") </dev/null >/dev/null 2>&1 && continue
        names+=("$name") optional+=("$mark") debian+=("$debian_packages") folders+=("$folder")
        packages+=("$(expand_packages "$conda_packages")")
    done < <(sed -E '/^#/d; s/ *\| */|/g' "$here/deps.txt")
}

expand_packages() {
    local platform=linux-64 cuda=cuda-version=13.0 list=$1
    [ "$(uname -m)" != aarch64 ] || platform=linux-aarch64
    # A toolkit cannot run its programs on a driver of an earlier major version.
    if nvidia-smi 2>/dev/null | grep -q 'CUDA Version: 12'; then cuda='cuda-version=12'; fi
    list=${list//\$platform/$platform}
    list=${list//\$cuda/$cuda}
    echo "${list//\$libraries/xxhash jansson elfutils libunwind patchelf}"
}

join() {
    local separator=$1 joined
    shift
    printf -v joined "%s$separator" "$@"
    echo "${joined%"$separator"}"
}

words() {
    xargs -n 1 <<<"$*" | sort -u | xargs
}

all_optional() {
    [ "$(join '' "${optional[@]}" | wc -L)" -eq ${#names[@]} ]
}

can_use_apt() {
    [ "${APT:-}" != no ] && [ "$(id -u)" -eq 0 ] && on_path apt-get
}

apt_install() {
    say "installing Debian packages: $*"
    export DEBIAN_FRONTEND=noninteractive
    local apt=(apt-get -qq -o Acquire::Retries=1 -o Acquire::http::Timeout=20)
    { "${apt[@]}" update; "${apt[@]}" install --no-install-recommends --no-remove "$@"; } >>"$log" 2>&1
}

conda_client() {
    local client
    for client in "${MAMBA_EXE:-}" micromamba mamba "${CONDA_EXE:-}" conda; do
        command -v "$client" && return
    done
    false
}

has_pip() {
    python3 -m pip --version >/dev/null 2>&1
}

can_use_conda() {
    conda_client >/dev/null || has_pip
}

get_rattler() {
    [ ! -d "$DEPS/rattler" ] || return 0
    say "no conda client found; installing py-rattler with pip into $DEPS/rattler"
    python3 -m pip install --quiet --no-cache-dir --retries 1 --timeout 20 \
        --target "$DEPS/rattler" 'py-rattler==0.28.*' >>"$log" 2>&1
}

# Adds packages to a folder, naming its earlier ones again so that the solver keeps them.
conda_install() {
    local folder=$DEPS/$1 wanted client
    read -r -a wanted <<<"$(words "$2" "$(cat "$folder/.packages" 2>/dev/null)")"
    say "installing from conda-forge into $folder: ${wanted[*]}"
    local verb=create
    [ ! -d "$folder/conda-meta" ] || verb=install
    if client=$(conda_client); then
        CONDA_PKGS_DIRS=$DEPS/cache MAMBA_ROOT_PREFIX=$DEPS/cache HOME=$(writable_home) \
            "$client" "$verb" --yes --quiet --prefix "$folder" --override-channels \
            --channel conda-forge "${wanted[@]}" >>"$log" 2>&1
    else
        get_rattler && PYTHONPATH=$DEPS/rattler RATTLER_CACHE_DIR=$DEPS/cache \
            python3 "$here/conda_install.py" "$folder" "${wanted[@]}" >>"$log" 2>&1
    fi || { [ "$verb" = install ] || rm -rf "$folder"; return 1; }
    echo "${wanted[*]}" >"$folder/.packages"
}

pip_install() {
    say "installing from PyPI into $DEPS/$1: $2"
    "$DEPS/python/bin/python" -m pip install --quiet --no-cache-dir --no-compile --retries 1 \
        --timeout 20 --target "$DEPS/$1" "$2" >>"$log" 2>&1
}

writable_home() {
    if [ -w "${HOME:-}" ]; then echo "$HOME"; else echo "$DEPS/cache"; fi
}

install_missing() {
    local wanted
    read -r -a wanted <<<"$(words "${debian[@]}")"
    if [ ${#wanted[@]} -gt 0 ] && can_use_apt; then
        apt_install "${wanted[@]}"
        find_missing
    fi
    [ ${#names[@]} -gt 0 ] || return 0
    if ! can_use_conda && can_use_apt; then apt_install python3-pip ca-certificates; fi
    if ! can_use_conda; then
        echo "found no micromamba, mamba, conda or pip" >>"$log"
        return
    fi
    # One folder at a time, since a new compiler changes what the later probes find.
    local folder i
    for folder in $(printf '%s\n' "${folders[@]}" | awk '!seen[$0]++'); do
        wanted=()
        for i in "${!folders[@]}"; do
            [ "${folders[i]}" != "$folder" ] || wanted+=("${packages[i]}")
        done
        case "${wanted[*]}" in
        '') continue ;;
        pypi:*) pip_install "$folder" "${wanted[0]#pypi:}" ;;
        *) conda_install "$folder" "${wanted[*]}" ;;
        esac
        find_missing
    done
}

# The one command that gets what is still missing.
remedy() {
    local steps=() wanted=("${debian[@]}") step i
    for i in "${!names[@]}"; do
        if [ -n "${debian[i]}" ] && on_path apt-get; then
            continue
        elif [ -z "${packages[i]}" ]; then
            step="install ${names[i]}"
        elif ! can_use_conda && on_path apt-get; then
            wanted+=(python3-pip)
            step="make deps GOAL=$goal"
        else
            step="micromamba create -y -c conda-forge -p $DEPS/${folders[i]} ${packages[i]}"
        fi
        [[ "${steps[*]}" == *"$step"* ]] || steps+=("$step")
    done
    if [ -n "$(words "${wanted[@]}")" ] && on_path apt-get; then
        steps=("$(can_use_apt || echo 'sudo ')apt-get install $(words "${wanted[@]}")" "${steps[@]}")
    fi
    join ' && ' "${steps[@]}"
}

find_missing
[ ${#names[@]} -gt 0 ] || exit 0
missing=$(join ', ' "${names[@]}")

if [ "$action" = check ]; then
    if all_optional; then
        say "building without $missing; to add it, run: $(remedy)"
        exit 0
    fi
    say "missing: $missing"
    say "run \`make deps\` to get what is missing, or: $(remedy)"
    exit 1
fi

mkdir -p "$DEPS" || exit 1
log=$DEPS/$goal.log
gave_up=$DEPS/$goal.unavailable
if all_optional && [ "$(cat "$gave_up" 2>/dev/null)" = "$missing" ]; then
    say "tests that need $missing will be skipped; remove $gave_up to try again"
    exit 0
fi

say "missing: $missing"
: >"$log"
install_missing
[ ${#names[@]} -gt 0 ] || exit 0
missing=$(join ', ' "${names[@]}")
say "could not get $missing (see $log)"
if all_optional; then
    echo "$missing" >"$gave_up"
    say "tests that need them will be skipped"
    exit 0
fi
say "run this, then try again: $(remedy)"
exit 1
