# cmake -Dcompile=COMMAND -Doutput_directory=DIRECTORY -P link_guard.cmake
# Unoptimized objects link only if they were built with the same CPU features. Optimized ones link with any.
cmake_minimum_required(VERSION 4.4)

file(MAKE_DIRECTORY "${output_directory}")
function(run_compiler)
    execute_process(COMMAND ${compile} ${ARGN} WORKING_DIRECTORY "${output_directory}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(compile_object name)
    run_compiler(${ARGN} -include xquant/freestanding.hpp -c -x c++ /dev/null -o ${name}.o)
endfunction()
compile_object(baseline -O0)
compile_object(scalar -O0 -DXQUANT_NO_SIMD)
compile_object(avx2 -O0 -mavx2 -mfma -mf16c -DXQUANT_NO_SIMD)
compile_object(optimized_avx2 -O2 -mavx2 -mfma -mf16c -DXQUANT_NO_SIMD)

run_compiler(-shared baseline.o scalar.o optimized_avx2.o -o compatible.so)
execute_process(COMMAND ${compile} -shared avx2.o baseline.o -o incompatible.so
                WORKING_DIRECTORY "${output_directory}" RESULT_VARIABLE failed ERROR_VARIABLE output)
if(NOT failed OR NOT output MATCHES "xquant_objects_for_different_instruction_sets_must_be_optimized")
    message(FATAL_ERROR "expected avx2.o and baseline.o to fail to link on the guard symbol; got: ${output}")
endif()
