# cmake -Dnm=NM -Dbaseline=OBJECTS -Davx2=OBJECTS -Davx512=OBJECTS [-Dvnni=OBJECTS] -P weak_symbols.cmake
#
# The linker keeps one copy of a weak function. If objects built for two instruction sets both define one, link order
# decides whether an old processor gets code that it cannot run.
cmake_minimum_required(VERSION 4.4)

set(earlier "")
set(sets baseline avx2 avx512)
if(vnni)
    list(APPEND sets vnni)
endif()
foreach(isa IN LISTS sets)
    execute_process(COMMAND "${nm}" --defined-only ${${isa}} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
    if(NOT symbols MATCHES " [TW] ")
        message(FATAL_ERROR "the ${isa} objects define no function")
    endif()
    string(REGEX MATCHALL " W [^\n]+" weak "${symbols}")
    list(TRANSFORM weak REPLACE "^ W " "")
    list(REMOVE_DUPLICATES weak)
    list(REMOVE_ITEM weak __clang_call_terminate)  # Two calls, the same on every instruction set.
    foreach(symbol IN LISTS weak)
        if(symbol IN_LIST earlier)
            message(SEND_ERROR " ${isa} shares a weak function with an older set (c++filt reads it): ${symbol}")
        endif()
    endforeach()
    list(APPEND earlier ${weak})
endforeach()
