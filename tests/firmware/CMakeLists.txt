# Tests on emulated devices: three Cortex-M boards, and RISC-V.
include("${PROJECT_SOURCE_DIR}/examples/firmware/cross.cmake")

find_cross_tools(riscv riscv64-linux-gnu-g++ qemu-riscv64 "g++-riscv64-linux-gnu qemu-user")
set(riscv_link_flags -static)
set(riscv_run "${XQUANT_RISCV_QEMU}")

set(arm_devices m0 m4 m55)
set(riscv_devices riscv)
set(devices "")
foreach(family arm riscv)
    if(${family}_missing)
        add_skipped_test(firmware/${family}_tools_are_missing "it needs ${${family}_missing}")
    else()
        list(APPEND devices ${${family}_devices})
    endif()
endforeach()

# add_firmware_test(NAME COMMAND...). A command's arguments may hold lists.
function(add_firmware_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "")
    add_test(NAME firmware/${name} COMMAND ${arg_UNPARSED_ARGUMENTS})
    set_tests_properties(firmware/${name} PROPERTIES LABELS firmware TIMEOUT 400)
endfunction()

# Shows that a check can fail.
function(add_failure_test name command complaints)
    add_firmware_test(${name} "${CMAKE_COMMAND}" "-Dcommand=${command}" "-Dcomplaints=${complaints}"
                      -P "${CMAKE_CURRENT_SOURCE_DIR}/expect_failure.cmake")
endfunction()

# Writes ${here}/FILE, which includes the sources: the library is then parsed once.
function(join_sources file)
    list(TRANSFORM ARGN REPLACE ".+" "#include \"\\0\"\n")
    string(JOIN "" text ${ARGN})
    file(CONFIGURE OUTPUT "${here}/${file}" CONTENT "${text}" @ONLY)
endfunction()

foreach(device IN LISTS devices)
    if(device IN_LIST arm_devices)
        cross_compile(${device} "${board_folder}/startup.cpp")
        set(${device}_startup startup)
    endif()
endforeach()

include(single_header.cmake)
include(suites.cmake)
if(devices)
    include(networks.cmake)
endif()
if(NOT arm_missing)
    add_firmware_test(guide "${PROJECT_SOURCE_DIR}/tests/project/commands.sh" $<TARGET_FILE:xquant_program>
                      "${PROJECT_SOURCE_DIR}/docs/firmware.md")
endif()
add_custom_target(firmware_tests ALL DEPENDS "${single_header}" ${cross_outputs})
