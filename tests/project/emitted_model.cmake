# cmake -Dprogram=XQUANT -Dcompile=COMMAND -Ddemo=DIRECTORY -Doutput_directory=DIRECTORY -P emitted_model.cmake
# The demo's model is emitted, built with the host compiler as its own translation unit, and passes its self-test.
cmake_minimum_required(VERSION 4.4)

function(run_command)
    execute_process(COMMAND ${ARGN} WORKING_DIRECTORY "${output_directory}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE "${output_directory}")
file(WRITE "${output_directory}/main.cpp" [[
#include "net.h"
alignas(16) static unsigned char arena[NET_ARENA_BYTES];
int main() { return net_self_test(arena) == 0 ? 0 : 1; }
]])
run_command("${program}" quantize "${demo}/mobilenet.onnx" net.onnx --input "${demo}/calibration.npz")
run_command("${program}" emit net.onnx . --name net --self-test --input "${demo}/calibration.npz")
run_command(${compile} net.cpp net_self_test.cpp main.cpp -o self_test)
run_command("${output_directory}/self_test")
