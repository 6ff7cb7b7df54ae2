# cmake -Dtools=PREFIX -Dobject=FILE -Dkernels=LIST -P platform_register.cmake
#
# The object, compiled with -ffixed-r9, contains each of the kernels and has no instruction with r9 as an operand.
cmake_minimum_required(VERSION 4.4)

# Without the architecture, objdump decodes Helium as coprocessor instructions, with the wrong registers.
execute_process(COMMAND "${tools}objdump" --disassemble --demangle --architecture=armv8.1-m.main
                        --disassembler-options=reg-names-raw "${object}"
                OUTPUT_VARIABLE code COMMAND_ERROR_IS_FATAL ANY)
foreach(kernel IN LISTS kernels)
    string(FIND "${code}" "::${kernel}<" offset)
    if(offset EQUAL -1)
        message(SEND_ERROR " ${object} does not contain the kernel ${kernel}")
    endif()
endforeach()
if(code MATCHES "\t([a-z0-9.]+\t([^\n]*[ {[])?r9[],}!\n])")
    message(SEND_ERROR " ${object} uses r9: ${CMAKE_MATCH_1}")
endif()
