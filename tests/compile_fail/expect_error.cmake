# cmake -Dcompile=COMMAND -Dcompiler=ID -Dsource=FILE -P expect_error.cmake
# Passes if the first error from compiling the file holds the file's sentence. With GCC it must be the only error too;
# Clang drops a class whose static_assert fails, and then complains of each use.
cmake_minimum_required(VERSION 4.4)
include("${CMAKE_CURRENT_LIST_DIR}/directive.cmake")

read_directive("${source}" error sentence)
read_directive("${source}" flags flags)
separate_arguments(flags UNIX_COMMAND "${flags}")

set(ENV{LC_ALL} C)
execute_process(COMMAND ${compile} ${flags} "${source}" RESULT_VARIABLE failed ERROR_VARIABLE output)

string(REGEX MATCHALL ": (fatal )?error: " errors "${output}")
list(LENGTH errors count)
string(REGEX MATCH ": error: [^\n]*" line "${output}")
string(FIND "${line}" "${sentence}" position)
if(NOT failed OR NOT sentence OR position EQUAL -1 OR (compiler STREQUAL "GNU" AND count GREATER 1))
    message(NOTICE "${output}")
    message(FATAL_ERROR "wanted one error that says \"${sentence}\", and got the ${count} above")
endif()
