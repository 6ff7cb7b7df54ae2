# The target run_firmware takes the demo's float model to a run on two emulated boards.
include(cross.cmake)

if(arm_missing)
    add_custom_target(run_firmware COMMAND "${CMAKE_COMMAND}" -E echo "the firmware example needs ${arm_missing}"
                                   COMMAND "${CMAKE_COMMAND}" -E false VERBATIM)
    return()
endif()

emit_model(net "${demo_folder}/mobilenet.onnx" "${demo_folder}/calibration.npz" --target firmware)

set(commands COMMAND "${CMAKE_COMMAND}" -E cat models/net_emit.txt)
foreach(board m4 m55)
    foreach(source main.c "${here}/models/net.cpp" "${here}/models/net_self_test.cpp")
        cross_compile(${board} "${source}" DEPENDS "${here}/models/net.h")
    endforeach()
    cross_compile(${board} board/startup.cpp)
    cross_link(${board} classify gcc main net net_self_test startup)
    string(TOUPPER ${board} core)
    list(APPEND commands COMMAND "${CMAKE_COMMAND}" -E echo
                         COMMAND "${CMAKE_COMMAND}" -E echo "Cortex-${core} on QEMU's ${${board}_machine}:"
                         COMMAND ${${board}_run_counting} ${board}/classify.elf)
endforeach()
add_custom_target(run_firmware ${commands} DEPENDS ${cross_outputs} USES_TERMINAL VERBATIM)
