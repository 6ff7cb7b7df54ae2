# Test cases on the devices, through the stand-in for doctest.

set(tests "${PROJECT_SOURCE_DIR}/tests")
file(GLOB recorded CONFIGURE_DEPENDS "${tests}/oracles/recorded/*.txt")
list(JOIN recorded "\",\"" recorded)
set(case_flags -Wno-psabi "-I${PROJECT_SOURCE_DIR}/include" "-I${tests}" "-I${CMAKE_CURRENT_SOURCE_DIR}/stand_in"
    "-DXQUANT_TESTS_DIR=\"${tests}\"" "-DXQUANT_RECORDED_FILES=\"${recorded}\"")

# add_cases(DEVICE NAME SOURCES FLAG...)
macro(add_cases device name sources)
    join_sources(${device}/${name}.cpp ${sources})
    cross_compile(${device} "${here}/${device}/${name}.cpp" FLAGS ${case_flags} ${ARGN})
    cross_link(${device} ${name} g++ ${name} checks ${${device}_startup})
    add_firmware_test(${device}/${name} ${${device}_run} ${device}/${name}.elf)
endmacro()

# Each *_check.cpp of this folder runs on every device.
file(GLOB own_checks CONFIGURE_DEPENDS *_check.cpp)
set(m0_ram_kb 16)
set(m4_ram_kb 16384)
set(m55_ram_kb 4096)
set(riscv_ram_kb 16384)
# With r9 reserved, only an assembly kernel could use it.
set(m4_case_flags -ffixed-r9)
set(m55_case_flags -ffixed-r9)
set(m4_kernels dsp_products dsp_tiles::sum_taps dsp_tiles::finish)
set(m55_kernels helium_products helium_taps helium_tiles::finish)
set(check_r9 "${CMAKE_COMMAND}" "-Dtools=${arm_tools}")
set(r9_script -P "${CMAKE_CURRENT_SOURCE_DIR}/platform_register.cmake")
foreach(device IN LISTS devices)
    cross_compile(${device} stand_in/checks.cpp)
    add_cases(${device} cases "${own_checks}" -DXQUANT_DEVICE_RAM_KB=${${device}_ram_kb} ${${device}_case_flags})
    if(${device}_kernels)
        add_firmware_test(${device}/preserves_r9 ${check_r9} -Dobject=${device}/cases.o "-Dkernels=${${device}_kernels}"
                          ${r9_script})
    endif()
    if(device IN_LIST arm_devices)
        cross_compile(${device} measurements.cpp FLAGS ${case_flags})
        cross_link(${device} measurements g++ measurements checks startup)
        add_firmware_test(${device}/measurements ${${device}_run_counting} ${device}/measurements.elf)
    endif()
endforeach()

if(m4 IN_LIST devices)
    # The freestanding layers' own tests, where size_t has 32 bits.
    set(layers core formats simd codec kernels)
    list(TRANSFORM layers REPLACE ".+" "${tests}/\\0/*_test.cpp")
    file(GLOB sources ${layers})
    add_cases(m4 layers "${sources}" -Og -DXQUANT_DEVICE_RAM_KB=${m4_ram_kb})

    cross_compile(m4 faults/failing_case.cpp FLAGS ${case_flags})
    cross_link(m4 failing_case g++ failing_case checks startup)
    add_failure_test(sees_failing_case "${m4_run};m4/failing_case.elf" "failing_case.cpp:7. answer = -41;1 failed")
    cross_compile(m4 faults/crash.c)
    cross_link(m4 crash gcc crash startup)
    add_failure_test(sees_crash "${m4_run};m4/crash.elf" "the processor faulted")
endif()

if(riscv IN_LIST devices)
    # Optimised, so that the compiler fuses a multiplication and an addition wherever the library lets it.
    add_cases(riscv codec "${tests}/codec/recorded_test.cpp")
endif()
