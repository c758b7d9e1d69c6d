# shellcheck shell=bash
# What the scripts in tools/ share: installing packages, and building a CMake preset.

script=$(realpath -s "$0")
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../.." || exit

declare -A packages=(
  [build]="binutils cmake g++ gcc ninja-build pkgconf libasmjit-dev
           libboost-json1.81-dev libboost-program-options1.81-dev libcurl4-openssl-dev
           libclang-14-dev libdw-dev libelf-dev libfmt-dev libiberty-dev libzstd-dev
           libopenblas0-pthread python3-numpy
           libgmock-dev libgtest-dev libsimde-dev libz3-dev libzycore-dev libzydis-dev"
  [test]="bochs bochs-term clang elfutils gdb jq lld llvm make mandoc mold perl python3 qemu-user zsh"
  [browser]="chromium"
  [package]="dpkg-dev file"
  [lint]="clang-format-19 clang-tidy-19 git shellcheck"
  [python]="python3-venv"
  [llm]="cmake g++ gcc ninja-build python3-venv"
  [fuzz]="clang-19 jq libclang-rt-19-dev linux-perf llvm-19"
)
# What is looked for where packages have other names. CMake looks for the libraries.
declare -A programs=(
  [build]="as cmake g++ gcc ninja pkg-config"
  [test]="bochs-bin clang clang++ jq ld.lld mandoc mold python3 zsh"
  [browser]="chromium"
  [package]="dpkg-shlibdeps file"
  [lint]="clang-format-19 clang-tidy-19 git shellcheck"
  [python]="python3"
  [llm]="cmake g++ python3"
  [fuzz]="clang++-19 jq perf"
)

cache=${XDG_CACHE_HOME:-${HOME:-$PWD}/.cache}/supo
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
preset=${SUPO_PRESET:-release}

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "$0" "$*" >&2
  exit 2
}

# Prints the script's opening comment if the first argument asks for help.
offer_help() {
  [[ ${1-} == -h || ${1-} == --help ]] || return 0
  sed -n '2,/^[^#]/s/^# \?//p' "tools/$(basename "$(readlink -f "$script")")"
  exit 0
}

# Shows a command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) && return
  printf '%s\n' "$output" >&2
  return 1
}

# shellcheck source=tools/lib/private_packages.sh
source tools/lib/private_packages.sh

is_debian_12() { grep -qsx ID=debian /etc/os-release && grep -qs '^12\.' /etc/debian_version; }

is_installed() { dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed; }

can_be_root() {
  [[ -z ${SUPO_NO_ROOT-} ]] || return 1
  ((EUID == 0)) && return
  command -v sudo >/dev/null || return 1
  sudo -n true 2>/dev/null || { [[ -t 0 && " $(id -nG) " == *" sudo "* ]] && sudo -v; }
}

# Fails rather than remove a package, as Boost 1.81's headers would Boost 1.74's.
install_on_system() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=120)
  ((EUID == 0)) || apt=(sudo --preserve-env="http_proxy,https_proxy,no_proxy" "${apt[@]}")
  say "Installing $*"
  quietly "${apt[@]}" update || say "Some package lists could not be updated"
  quietly "${apt[@]}" install -y --no-install-recommends --no-remove "$@"
}

require_programs() {
  local group name missing=()
  for group; do
    for name in ${programs[$group]}; do command -v "$name" >/dev/null || missing+=("$name"); done
  done
  ((${#missing[@]} == 0)) ||
    die "install ${missing[*]} (see docs/building.md); only Debian 12 is set up automatically"
}

# Makes the named groups of packages available to this script and what it starts.
provide() {
  [[ $(uname -sm) == "Linux x86_64" ]] || die "supo needs Linux on x86-64, and this is $(uname -sm)"
  if ! is_debian_12; then
    require_programs "$@"
    return
  fi
  local group name wanted=() missing=()
  for group; do
    for name in ${packages[$group]}; do
      wanted+=("$name")
      is_installed "$name" || missing+=("$name")
    done
  done
  ((${#missing[@]} == 0)) && return
  if ! has_private_packages "${wanted[@]}"; then
    can_be_root && install_on_system "${missing[@]}" && return
    install_privately "${wanted[@]}"
  fi
  use_private_packages
}

# Open MPI cannot run from a private folder, so without root its tests are skipped.
provide_mpi() {
  command -v mpicc >/dev/null && command -v mpirun >/dev/null && return
  is_debian_12 && [[ -z ${CMAKE_TOOLCHAIN_FILE-} ]] && can_be_root &&
    install_on_system libopenmpi-dev openmpi-bin && return
  say "Open MPI is not installed, so runs on several ranks are not tested"
}

build_folder() { if [[ $1 == release ]]; then echo build; else echo "build-$1"; fi; }

# Starts afresh if the folder was set up with another toolchain or generator, or has been moved.
configure() {
  local settings toolchain
  settings=$(build_folder "$1")/CMakeCache.txt
  if [[ -f $settings ]]; then
    toolchain=$(sed -n 's/^CMAKE_TOOLCHAIN_FILE:[A-Z]*=//p' "$settings")
    [[ $toolchain == "${CMAKE_TOOLCHAIN_FILE-}" ]] && cmake --preset "$1" &>/dev/null && return
  fi
  say "Configuring $(build_folder "$1")"
  quietly cmake --preset "$1" --fresh ||
    die "CMake failed; docs/building.md lists the libraries that supo needs"
}

build() {
  configure "$preset"
  say "Building $1 in $(build_folder "$preset")"
  cmake --build "$(build_folder "$preset")" --parallel "$jobs" --target "$1"
}
