# cmake -Dtools=PREFIX -Dflags=TEXT -Dobject=FILE [-Dalso=REGEX] [-Dentries=LIST [-Dmost_code=BYTES]] -P footprint.cmake
#
# The object needs nothing from outside but mem*, __aeabi_* and `also`, and has no static constructor and nothing in
# RAM. What the entries reach links by the C driver, has no floating point, and is at most so much code.
cmake_minimum_required(VERSION 4.4)

function(output_of variable tool)
    execute_process(COMMAND "${tools}${tool}" ${ARGN} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
    set(${variable} "${output}" PARENT_SCOPE)
endfunction()

function(fault what)
    message(SEND_ERROR " ${what}")  # The leading space stops CMake from wrapping the line.
endfunction()

# The bytes of the sections whose names start so.
function(bytes_in variable file names)
    output_of(table size -A "${file}")
    string(REGEX MATCHALL "\n\\.(${names})[^ ]* +[0-9]+" sizes "${table}")
    list(TRANSFORM sizes REPLACE ".* " "+")
    string(JOIN "" sum 0 ${sizes})
    math(EXPR sum "${sum}")
    set(${variable} ${sum} PARENT_SCOPE)
endfunction()

output_of(outside nm --undefined-only --format=just-symbols "${object}")
string(REGEX MATCHALL "[^\n]+" outside "${outside}")
foreach(symbol IN LISTS outside)
    # The helpers for exceptions and for static destructors have the same prefix.
    if(NOT symbol MATCHES "^(mem(cpy|move|set|cmp)|__aeabi_.*${also})$" OR symbol MATCHES "__aeabi_(unwind|atexit)")
        fault("it needs ${symbol}")
    endif()
endforeach()

bytes_in(constructors "${object}" "init_array|ctors")
if(constructors GREATER 0)
    fault("it has a static constructor")
endif()
bytes_in(in_ram "${object}" "t?data|t?bss")
if(in_ram GREATER 0)
    fault("it keeps ${in_ram} bytes in RAM")
endif()

set(measured "${object}")
if(entries)
    set(measured "${object}.elf")
    separate_arguments(flags)
    list(GET entries 0 first)
    list(TRANSFORM entries PREPEND -Wl,--require-defined=)
    output_of(_ gcc ${flags} -nostartfiles --specs=nosys.specs -Wl,--gc-sections,--entry=${first} ${entries}
              "${object}" -o "${measured}")
    output_of(symbols nm "${measured}")
    if(symbols MATCHES " (__aeabi_(c?[fd][a-z0-9]+|u?[il]2[fd]))\n")
        fault("it has soft floating point: ${CMAKE_MATCH_1}")
    endif()
    output_of(code objdump --disassemble "${measured}")
    if(code MATCHES "\t(v[a-z0-9.]*\\.f(16|32|64))")
        fault("it has a floating-point instruction: ${CMAKE_MATCH_1}")
    endif()
endif()

bytes_in(code "${measured}" text)
bytes_in(constants "${measured}" rodata)
message(STATUS "${code} bytes of code, ${constants} of constants")
if(code EQUAL 0)
    fault("it has no code")
elseif(most_code AND code GREATER most_code)
    fault("it has more than ${most_code} bytes of code")
endif()
