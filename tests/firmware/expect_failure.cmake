# cmake -Dcommand=LIST -Dcomplaints=LIST -P expect_failure.cmake: the command fails, and prints each of the complaints.
cmake_minimum_required(VERSION 4.4)

execute_process(COMMAND ${command} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
message(STATUS "${output}")
if(status EQUAL 0)
    message(SEND_ERROR "the command did not fail")
endif()
foreach(complaint IN LISTS complaints)
    if(NOT output MATCHES "${complaint}")
        message(SEND_ERROR "the command did not say: ${complaint}")
    endif()
endforeach()
