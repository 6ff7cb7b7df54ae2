# Builds for other processors from within the host's build, which has the xquant program. The example and the device
# tests share it. A device is m0, m4, m55 or riscv; <device>_run is the command that runs a program, given last.

include("${CMAKE_CURRENT_LIST_DIR}/boards.cmake")
set(demo_folder "${PROJECT_SOURCE_DIR}/examples/demo")
set(here "${CMAKE_CURRENT_BINARY_DIR}")

set(single_header "${here}/single_header/xquant/freestanding.hpp")
set(joiner "${PROJECT_SOURCE_DIR}/.cmake/single_header.cmake")
set(library_headers core formats simd codec kernels)
list(TRANSFORM library_headers REPLACE ".+" "${PROJECT_SOURCE_DIR}/include/xquant/\\0/*.hpp")
file(GLOB_RECURSE library_headers ${library_headers} "${PROJECT_SOURCE_DIR}/include/xquant/freestanding.hpp")
add_custom_command(OUTPUT "${single_header}" DEPENDS "${joiner}" ${library_headers}
    COMMAND "${CMAKE_COMMAND}" "-Doutput=${here}/single_header" -P "${joiner}" VERBATIM)

# cross_compile(DEVICE SOURCE [FLAGS ...] [DEPENDS ...]) makes ${here}/DEVICE/<the source's stem>.o. The library is the
# single header, unless the flags give another folder.
function(cross_compile device source)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "FLAGS;DEPENDS")
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM stem)
    set(object "${here}/${device}/${stem}.o")
    set(language ${cross_cxx_flags})
    if(source MATCHES "\\.c$")
        set(language -std=c99)
    endif()
    file(MAKE_DIRECTORY "${here}/${device}")
    add_custom_command(OUTPUT "${object}" DEPENDS "${source}" "${single_header}" ${arg_DEPENDS} DEPFILE "${object}.d"
        COMMAND "${${device}_tools}gcc" ${language} ${${device}_flags} ${cross_flags} ${XQUANT_GCC_OPTIONS}
                ${XQUANT_WARNINGS} ${arg_FLAGS} "-I${here}/single_header" "-I${here}/models" "-I${board_folder}"
                -MMD -MF "${object}.d" -c "${source}" -o "${object}" VERBATIM)
endfunction()

# cross_link(DEVICE NAME DRIVER STEM...) makes ${here}/DEVICE/NAME.elf of those objects, and adds it to cross_outputs.
function(cross_link device name driver)
    list(TRANSFORM ARGN REPLACE ".+" "${here}/${device}/\\0.o" OUTPUT_VARIABLE objects)
    set(program "${here}/${device}/${name}.elf")
    file(GLOB scripts "${board_folder}/*.ld")
    add_custom_command(OUTPUT "${program}" DEPENDS ${objects} ${scripts}
        COMMAND "${${device}_tools}${driver}" ${${device}_flags} ${objects} ${${device}_link_flags} ${cross_link_flags}
                -o "${program}" VERBATIM)
    set(cross_outputs ${cross_outputs} "${program}" PARENT_SCOPE)
endfunction()

# emit_model(NAME FLOAT_MODEL SAMPLES QUANTIZE_OPTION...) makes NAME.onnx, NAME.h, NAME.cpp and NAME_self_test.cpp in
# ${here}/models.
function(emit_model name model samples)
    set(stem "${here}/models/${name}")
    file(MAKE_DIRECTORY "${here}/models")
    add_custom_command(OUTPUT "${stem}.onnx" "${stem}.h" "${stem}.cpp" "${stem}_self_test.cpp"
        DEPENDS xquant_program "${model}" "${samples}"
        COMMAND xquant_program quantize "${model}" "${stem}.onnx" --input "${samples}" ${ARGN}
                > "${stem}_quantize.txt"
        COMMAND xquant_program emit "${stem}.onnx" "${here}/models" --name ${name} --self-test --input "${samples}"
                > "${stem}_emit.txt" VERBATIM)
endfunction()
