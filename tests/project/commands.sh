#!/usr/bin/env bash
# commands.sh PROGRAM PAGE...
# Runs each page's shell examples as they are written, in a folder where the files that they name exist.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
program=$(realpath "${1:?give the xquant program}")
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# CI runs these as steps of its own, or they are benchmarks.
elsewhere='^(sudo|ctest|cmake -(-|B))|benchmarks/'

# blocks LANGUAGE PAGE
blocks() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p;}" "$2"; }

commands() {
    { blocks sh "$1"; sed -n 's/^\$ //p' "$1"; } | { grep -Ev "$elsewhere" || true; } |
        sed -e "s|^/usr/bin/time -f '[^']*' ||" -e 's|YOUR_STARTUP_AND_LINKER_SCRIPT|--specs=nosys.specs|'
}

mkdir -p "$work"/given/{bin,build/demo,path/to}
cd "$work/given"
ln -s "$program" bin/xquant
ln -s "$program" build/demo/xquant
printf '#!/bin/sh\ngrep -q ^digraph\n' >bin/dot  # Graphviz need not be installed.
chmod +x bin/dot
ln -s "$root" path/to/xquant
ln -s "$root/include" "$root/examples" .

cp examples/demo/mobilenet.onnx model.onnx
cmake -E tar xf examples/demo/calibration.npz
mv image.npy samples.npy
cmake -E tar xf examples/demo/test.npz
cp image.npy test.npy
mv image.npy images.npy

# Rows of 256 suit every block format.
printf '\223NUMPY\1\0\166\0%-117s\n' "{'descr': '<f4', 'fortran_order': False, 'shape': (16, 256), }" >weights.npy
tail -c $((16 * 256 * 4)) "$root/tests/project/normal_24x196.npy" >>weights.npy
bin/xquant compress weights.npy codes.safetensors --scheme int16 >log
for file in model.safetensors perceptron.safetensors model-f16.gguf; do
    bin/xquant decompress codes.safetensors $file --dtype f16 >log
done

printf '#include <xquant/xquant.hpp>\nint main() {}\n' >app.cpp

status=0
for page; do
    script=$(commands "$page")
    [[ $script ]] || continue
    rm -rf "$work/page"
    cp -a "$work/given" "$work/page"
    cd "$work/page"
    blocks cpp "$page" >maths.cpp
    { blocks c "$page"; echo 'int main(void) { return !is_sound(); }'; } >main.c
    PATH=$PWD/bin:$PATH board=path/to/xquant/examples/firmware/board bash -euxo pipefail -c "$script" >log 2>&1 && continue
    cat log
    echo "an example fails in $page"
    status=1
done
exit $status
