# shellcheck shell=bash
# What scripts/demo, scripts/check and .ci/run share: packages, and builds out of tree.

SOURCE=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# Two levels down, like the build of `make distcheck`, so that ccache sees the same commands.
BUILD=$SOURCE/build/default
PREFIX=$SOURCE/build/prefix
JOBS=${JOBS:-$(nproc)}

BUILD_PACKAGES=(
    autoconf automake libtool pkg-config make gcc g++ ccache python3
    mpich libmpich-dev libotf2-trace-dev libdw-dev libunwind-dev
    libfmt-dev libxxhash-dev libcli11-dev nlohmann-json3-dev libfftw3-dev
    qt6-base-dev qt6-base-dev-tools qt6-svg-dev qt6-qpa-plugins libgl-dev fonts-dejavu-core
)
TEST_PACKAGES=(
    check doctest-dev python3-pytest python3-otf2 otf2-tools gfortran faketime netpipe-mpich2
    xvfb xdotool clang libomp-dev python3-pip iproute2
    chromium chromium-driver python3-selenium poppler-utils
)
export SOURCE BUILD PREFIX JOBS BUILD_PACKAGES TEST_PACKAGES

say() {
    printf '\n== %s\n' "$*"
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "This needs root, and there is no sudo: $*" >&2
        return 1
    fi
}

# Installs those of the named packages that are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu; configure will name what is missing." >&2
        return 0
    fi
    local package missing=()
    for package in "$@"; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    say "Installing ${missing[*]}"
    local group
    local -A chosen=()
    for group in mpi mpirun "mpi-$(uname -m)-linux-gnu"; do
        chosen[$group]=$(alternative "$group")
    done
    as_root apt-get update -qq || echo "Going on with the package lists at hand." >&2
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
    # A second MPI must not take over mpicc and mpiexec.
    for group in "${!chosen[@]}"; do
        if [[ ${chosen[$group]} && ${chosen[$group]} != "$(alternative "$group")" ]]; then
            as_root update-alternatives --quiet --set "$group" "${chosen[$group]}"
        fi
    done
}

alternative() {
    { update-alternatives --query "$1" 2>/dev/null || true; } | sed -n 's/^Value: //p'
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output status=0
    output=$("$@" 2>&1) || status=$?
    ((status == 0)) || printf '%s\n' "$output" >&2
    return "$status"
}

# conda_environment FOLDER ARGUMENT...: makes one of conda-forge's packages, unless it is there.
conda_environment() {
    [[ -d $1/conda-meta ]] || quietly micromamba create -y -c conda-forge -p "$@"
}

if [[ $SOURCE == *[[:space:]]* ]]; then
    echo "Autotools cannot build in a path with spaces: $SOURCE" >&2
    exit 1
fi
export CCACHE_BASEDIR=$SOURCE CCACHE_NOHASHDIR=1
# Without this, ccache leaves out every file that uses a precompiled header.
export CCACHE_SLOPPINESS=pch_defines,time_macros
# Else it preprocesses each new file once more.
export CCACHE_DEPEND=1

# Sets COMPILERS to the arguments of configure that all builds share.
choose_compilers() {
    local cache=
    if command -v ccache >/dev/null; then cache="ccache "; fi
    COMPILERS=("CC=$cache${CC:-gcc}" "CXX=$cache${CXX:-g++}" "CFLAGS=${CFLAGS:--O2}"
        "CXXFLAGS=${CXXFLAGS:--O2}")
}

# configure_in FOLDER ARGUMENT...: configures, unless FOLDER has these very arguments already.
configure_in() {
    local folder=$1
    shift
    [[ -x $SOURCE/configure && -f $SOURCE/Makefile.in ]] || quietly autoreconf -fi "$SOURCE"
    choose_compilers
    local wanted="${COMPILERS[*]} $* ${MPICC:-}"
    if [[ -f $folder/Makefile && -f $folder/arguments && $(<"$folder/arguments") == "$wanted" ]]; then
        return 0
    fi
    rm -rf "$folder"
    mkdir -p "$folder"
    (cd "$folder" && ../../configure --quiet "${COMPILERS[@]}" "$@")
    printf '%s\n' "$wanted" >"$folder/arguments"
}

make_in() {
    make --no-print-directory -j"$JOBS" -C "$@"
}

build_and_install() {
    say "Building in $BUILD"
    configure_in "$BUILD" --prefix="$PREFIX"
    make_in "$BUILD"
    quietly make_in "$BUILD" install
}

# configured FOLDER VARIABLE: what configure found.
configured() {
    sed -n "s/^$2 = //p" "$1/Makefile"
}

# end_to_end FOLDER PYTEST-ARGUMENT...: tests what FOLDER has installed, on the MPI it was built for.
end_to_end() {
    local folder=$1 mpicc python=/usr/bin/python3
    shift
    # Debian's own Python is the one that has the OTF2 bindings.
    [[ -x $python ]] || python=python3
    mpicc=$(configured "$folder" MPICC)
    (
        cd "$SOURCE" &&
            TLOG_TEST_PREFIX=$(configured "$folder" prefix) MPICC=$mpicc \
            MPICXX=$(dirname "$mpicc")/$(basename "$mpicc" | sed s/mpicc/mpicxx/) \
            MPIFORT=$(configured "$folder" MPIFC) MPIEXEC=$(configured "$folder" MPIEXEC) \
                "$python" -m pytest -q --junitxml="$folder/pytest.xml" "$@"
    )
}
