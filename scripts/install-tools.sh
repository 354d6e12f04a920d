#!/usr/bin/env bash
# Installs the servers and programs that the integration tests start, on Debian. Skips what is there.
set -euo pipefail

tools=${RISKWARDEN_TOOLS:-$(cd "$(dirname "$0")/.." && pwd)/.tools}

declare -A debian=(
    [prometheus]=prometheus
    [promtool]=prometheus
    [prometheus-alertmanager]=prometheus-alertmanager
    [chromium]=chromium
    [curl]=curl
    [java]=default-jre-headless
    [mvn]=maven
    [openssl]=openssl
    [node]=nodejs
    [npm]=npm
)
declare -A conda_forge=(
    [helm]=kubernetes-helm
    [kube-apiserver]=kubernetes-server
    [kubectl]=kubernetes-client
    [etcd]=etcd
    [docker-compose]=docker-compose
)

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_from_debian() {
    # Debian starts a server as it installs it, on every interface, unless this policy says no.
    local policy=/usr/sbin/policy-rc.d
    if [[ ! -e $policy ]]; then
        printf '#!/bin/sh\nexit 101\n' | as_root install -m 755 /dev/stdin $policy
        trap "as_root rm $policy" EXIT
    fi
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
    # Nor should the next boot start them.
    for package in "$@"; do
        if [[ $package == prometheus* && -d /run/systemd/system ]]; then as_root systemctl disable "$package"; fi
    done
}

install_from_conda_forge() {
    if ! command -v micromamba >/dev/null; then
        echo "Install micromamba, or put ${!conda_forge[*]} in $tools/bin." >&2
        exit 1
    fi
    local prefix=$tools/conda verb=create
    [[ -d $prefix/conda-meta ]] && verb=install
    micromamba $verb --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
    mkdir -p "$tools/bin"
    for program in "${!conda_forge[@]}"; do
        [[ -x $tools/bin/$program ]] || ln -sf "../conda/bin/$program" "$tools/bin/$program"
    done
}

missing=()
for program in "${!debian[@]}"; do
    command -v "$program" >/dev/null || missing+=("${debian[$program]}")
done
if ((${#missing[@]})); then install_from_debian "${missing[@]}"; fi

missing=()
for program in "${!conda_forge[@]}"; do
    [[ -x $tools/bin/$program ]] || missing+=("${conda_forge[$program]}")
done
if ((${#missing[@]})); then install_from_conda_forge "${missing[@]}"; fi

# Grafana's own library, in the version that Compose runs, checks the dashboards' transformations.
grafana=12.2.0
if ! grep -qs "\"version\": \"$grafana\"" "$tools/grafana/node_modules/@grafana/data/package.json"; then
    mkdir -p "$tools/grafana"
    npm install --prefix "$tools/grafana" --no-package-lock --no-save --ignore-scripts --no-audit --no-fund \
        --loglevel=error "@grafana/data@$grafana" react@18.3.1 react-dom@18.3.1
fi
