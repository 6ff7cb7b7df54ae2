# cmake -Dcompile=COMMAND -Dstandard=17 -Drequired=20 -Dheaders=LIST -P language_standard.cmake
# Compiled as an older standard, each header stops with one error, which names the required standard.
cmake_minimum_required(VERSION 4.4)

set(ENV{LC_ALL} C)
foreach(header IN LISTS headers)
    execute_process(COMMAND ${compile} -std=c++${standard} -include xquant/${header} -x c++ /dev/null
                    RESULT_VARIABLE failed ERROR_VARIABLE output)
    string(REGEX MATCHALL "error: [^\n]*" errors "${output}")
    if(NOT failed OR NOT errors MATCHES "^[^;]*xquant requires C\\+\\+${required}[^;]*$")
        message(NOTICE "${output}")
        message(SEND_ERROR "${header} as C++${standard}: expected one error that asks for C++${required}")
    endif()
endforeach()
