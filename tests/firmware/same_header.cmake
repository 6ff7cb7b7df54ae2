# cmake -Dcompile=COMMAND -Dlibrary=FOLDER -Dsingle=FOLDER -P same_header.cmake
# The compiler reads the same text from the single header as from the library's own files.
cmake_minimum_required(VERSION 4.4)

foreach(folder library single)
    execute_process(COMMAND ${compile} -std=c++20 -E -P "-I${${folder}}" -include xquant/freestanding.hpp
                            -x c++ /dev/null OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
    string(REPLACE " " "" text "${text}")
    string(REPLACE "\n" "" ${folder}_text "${text}")
endforeach()
if(NOT library_text STREQUAL single_text)
    message(FATAL_ERROR "the single header differs from the library")
endif()
