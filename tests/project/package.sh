#!/usr/bin/env bash
# package.sh PREFIX_WHERE_XSIMD_IS_INSTALLED
# Uses xquant outside the checkout in the three ways that docs/building.md gives, with and without xsimd.
# The machine must be x86-64 Linux, with no xsimd 13 in its system folders, and with Debian's cross compilers.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
xsimd=$(realpath -e "${1:?give the prefix where xsimd is installed}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

best_isa=sse2
grep -qw avx2 /proc/cpuinfo && best_isa=avx2
grep -qw avx512vl /proc/cpuinfo && best_isa=avx512

# Shows a command's output only if it fails.
quietly() { "$@" >log 2>&1 || { cat log; return 1; }; }

# consume NAME EXPECTED_ISA CMAKE_ARGUMENT...
consume() {
    echo "$1"
    quietly cmake -S consumer -B "$1" "${@:3}"
    quietly cmake --build "$1" --parallel 3
    "$1/consumer" "$2"
}

xquant=(-DLIBRARY=xquant::xquant -DEXPECTED_STANDARD=202302)
freestanding=(-DLIBRARY=xquant::freestanding -DEXPECTED_STANDARD=202002)

# A repository of the files as they are now, committed or not.
mkdir source
cp -r "$root"/{CMakeLists.txt,.cmake,include} source
git -C source init --quiet --initial-branch main
git -C source add .
git -C source -c user.name=test -c user.email=test@localhost commit --quiet --message snapshot
cp -r "$root/tests/project/consumer" consumer

echo copied
cp -r source/include copied
"${CXX:-c++}" -std=c++20 -Icopied consumer/*.cpp -o copied/consumer
copied/consumer scalar

quietly cmake -S source -B headers_only -DXQUANT_HEADERS_ONLY=ON
quietly cmake --install headers_only --prefix first_place
mv first_place "second place"
rm -r headers_only

# Without a toolchain file, CMake takes this GCC 12 for the host's compiler.
echo old_compiler
if LDFLAGS= cmake -S source -B old_compiler -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ >log 2>&1; then exit 1; fi
grep -q 'requires GCC 16 or Clang 22, but .* is GNU 12' log || { cat log; exit 1; }

echo single_header
"${CXX:-c++}" -std=c++20 -I"second place/share/xquant/single_header" -fsyntax-only consumer/routines.cpp

consume fetched scalar "${xquant[@]}" -DDISPATCH=ON -DURL="file://$work/source"
consume fetched_with_xsimd sse2 "${freestanding[@]}" -DURL="file://$work/source" -DCMAKE_PREFIX_PATH="$xsimd"

if find . -name downloads | grep .; then
    echo "a consumer's or a headers-only configure tried to download" >&2
    exit 1
fi

rm -rf source
consume installed scalar "${freestanding[@]}" -DCMAKE_PREFIX_PATH="$work/second place"
consume installed_with_xsimd "$best_isa" "${xquant[@]}" -DDISPATCH=ON -DCMAKE_PREFIX_PATH="$work/second place;$xsimd"

# Each dispatch unit has the same predefined macros whatever CPU features the project's own flags enable.
echo unit_features
quietly cmake -S consumer -B unit_features "${xquant[@]}" -DDISPATCH=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
    -DCMAKE_PREFIX_PATH="$work/second place;$xsimd" -DCMAKE_CXX_FLAGS="-march=native -mavx512vnni -mbmi2 -mpopcnt"
quietly cmake installed_with_xsimd -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
print_unit_macros() {
    local command
    grep '"command":.*xquant_dispatch_' "$1/compile_commands.json" | while read -r command; do
        grep -oP ' \K-m\S+' <<<"$command" | xargs "${CXX:-c++}" -dM -E -xc++ /dev/null | sort
    done
}
print_unit_macros installed_with_xsimd >expected_macros
grep -q __AVX512F__ expected_macros
print_unit_macros unit_features | diff expected_macros -

echo cortex_m
LDFLAGS=--specs=nosys.specs quietly cmake -S consumer -B cortex_m "${freestanding[@]}" -DDISPATCH=ON \
    -DCMAKE_PREFIX_PATH="$work/second place;$xsimd" -DCMAKE_SYSTEM_NAME=Generic -DCMAKE_CXX_COMPILER=arm-none-eabi-g++ \
    -DCMAKE_CXX_FLAGS="-mcpu=cortex-m4 -Wno-psabi"
quietly cmake --build cortex_m
