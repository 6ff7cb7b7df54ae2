# cmake -Dprogram=XQUANT -Dqemu=QEMU -Dinput=FILE -P same_file_on_old_cpu.cmake
# The program writes the same bytes on a processor without AVX as it does here.
cmake_minimum_required(VERSION 4.4)

set(native_launcher "")
set(old_launcher "${qemu}" -cpu Nehalem)
foreach(scheme int8 int4,group=32 uint3,asymmetric,group=16,scale=f16)
    foreach(cpu native old)
        set(xquant ${${cpu}_launcher} "${program}")
        execute_process(COMMAND ${xquant} compress "${input}" ${cpu}.safetensors --scheme ${scheme}
                        COMMAND_ERROR_IS_FATAL ANY)
        execute_process(COMMAND ${xquant} decompress ${cpu}.safetensors ${cpu}_back.safetensors
                        COMMAND_ERROR_IS_FATAL ANY)
    endforeach()
    foreach(suffix .safetensors _back.safetensors)
        file(SHA256 native${suffix} native)
        file(SHA256 old${suffix} old)
        if(NOT native STREQUAL old)
            message(FATAL_ERROR "${scheme}: native${suffix} and old${suffix} differ")
        endif()
    endforeach()
endforeach()
