# Source this to find or install the programs that tests need. They go into
# .cache/, from conda-forge. Each need_* fails, saying why, if it cannot help.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export PATH="$root/.cache/bin:$PATH"
lint_version=2.12.2

have() { command -v "$1" >/dev/null; }

lacking() {
  echo "Missing: $*" >&2
  return 1
}

# from_conda SPEC PROGRAM... puts only the named programs on PATH, because an
# environment brings others, such as its own go.
from_conda() {
  have micromamba || return
  local spec=$1 prefix="$root/.cache/tools/$2" program
  shift
  echo "Installing $spec from conda-forge into .cache/"
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$spec" || return
  mkdir -p "$root/.cache/bin"
  for program; do ln -sf "../tools/$1/bin/$program" "$root/.cache/bin/$program"; done
  hash -r
}

# Only a CI machine has its system packages changed.
from_debian() {
  [[ ${CI:-} == true && $EUID == 0 ]] && have apt-get || return
  apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# need PROGRAM CONDA_PACKAGE [DEBIAN_PACKAGE]
need() {
  have "$1" || from_conda "$2" "$1" || from_debian "${3:-$2}" || lacking "$1. Install the package ${3:-$2}, or micromamba."
}

# conda-forge's build does not know its own version, but its package does.
lint_is_pinned() {
  have golangci-lint || return
  compgen -G "$root/.cache/tools/golangci-lint/conda-meta/golangci-lint-$lint_version-*" >/dev/null ||
    [[ $(golangci-lint version --short 2>&1) == "$lint_version" ]]
}

need_lint() {
  lint_is_pinned || { from_conda "golangci-lint=$lint_version" golangci-lint && lint_is_pinned; } ||
    lacking "golangci-lint $lint_version. Install it, or micromamba."
}

# conda-forge's bin/pwsh is a script that fails when it is reached through a link.
need_pwsh() {
  have pwsh || { from_conda powershell pwsh && ln -sf ../tools/pwsh/powershell/pwsh "$root/.cache/bin/pwsh"; } ||
    lacking "pwsh. Install PowerShell 7, or micromamba."
}

need_goreleaser() {
  have goreleaser || from_conda goreleaser=2.11.2 goreleaser || lacking "GoReleaser 2.11 or newer. Install it, or micromamba."
}

# Pebble is Let's Encrypt's own ACME server for tests.
need_pebble() {
  have pebble || GOBIN="$root/.cache/bin" go install github.com/letsencrypt/pebble/v2/cmd/pebble@v2.10.3 ||
    lacking "pebble, which go install could not build."
}

# An X server, a window manager, the buses and GTK programs, which must come from one system.
need_desktop() {
  local packages=(xvfb openbox dbus-daemon at-spi2-core x11-xkb-utils x11-xserver-utils fonts-dejavu-core
    gtk-3-examples python3-gi gir1.2-gtk-3.0 gir1.2-gtk-4.0)
  dpkg -s "${packages[@]}" &>/dev/null || from_debian "${packages[@]}" ||
    lacking "a desktop for tests. Install Debian's ${packages[*]}."
}

node_is_new() {
  have node && have npm && node -e 'const [major, minor] = process.versions.node.split("."); process.exit(major * 1000 + +minor >= 22019 ? 0 : 1)'
}

need_node() {
  node_is_new || { from_conda "nodejs=24" node npm npx && node_is_new; } ||
    lacking "Node.js 22.19 or newer, with npm. Install it, or micromamba."
}

# need_packages DIR installs a folder's npm packages, unless its lock file is the one last installed.
need_packages() (
  cd "$root/$1" || exit
  cmp -s package-lock.json node_modules/.installed && exit
  npm ci --ignore-scripts --no-audit --no-fund || lacking "the npm packages of $1." || exit
  # The one install script that is needed: it puts Claude Code's binary in place.
  local claude=node_modules/@anthropic-ai/claude-code/install.cjs
  [[ ! -f $claude ]] || node "$claude" || exit
  cp package-lock.json node_modules/.installed
)
