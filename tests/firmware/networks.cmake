# From float models, through the program, to the devices: the outputs, and what the code needs and takes.

add_executable(make_networks make_networks.cpp)
target_link_libraries(make_networks PRIVATE xquant::xquant ZLIB::ZLIB)
target_include_directories(make_networks PRIVATE ..)
target_compile_definitions(make_networks PRIVATE XQUANT_NO_SIMD)
target_compile_options(make_networks PRIVATE -O0)

set(made keywords.onnx keywords.npy residual.onnx residual.npy tiny.onnx tiny.npy demo.npy)
list(TRANSFORM made PREPEND "${here}/floats/")
file(MAKE_DIRECTORY "${here}/floats")
add_custom_command(OUTPUT ${made} DEPENDS make_networks COMMAND make_networks "${demo_folder}" floats VERBATIM)

# add_network(NAME FLOAT_NAME QUANTIZE_OPTION...)
macro(add_network name base)
    set(${name}_inputs floats/${base}.npy)
    if("${base}" STREQUAL "demo")
        emit_model(${name} "${demo_folder}/mobilenet.onnx" "${demo_folder}/calibration.npz" ${ARGN})
    else()
        emit_model(${name} "${here}/floats/${base}.onnx" "${here}/${${name}_inputs}" ${ARGN})
    endif()
    add_custom_command(OUTPUT "${here}/models/${name}/output_0.npy"
        DEPENDS "${here}/models/${name}.onnx" "${here}/${${name}_inputs}"
        COMMAND xquant_program run models/${name}.onnx --input ${${name}_inputs} --output models/${name}
                > models/${name}_run.txt VERBATIM)
    list(APPEND cross_outputs "${here}/models/${name}/output_0.npy")
endmacro()
add_network(demo demo)
add_network(keywords keywords --target firmware)
add_network(keywords_w4 keywords --target firmware --weights int4)
add_network(keywords_a16 keywords --target firmware --activations int16)
add_network(residual residual --target firmware)
add_network(tiny tiny)
add_network(tiny_w4 tiny --target firmware --override Conv_1=int4 --override y=int4)
add_network(tiny_a16 tiny --target firmware --activations int16)

# Each runs on 100 inputs, or on so many as follow its name.
set(m0_networks tiny tiny_w4 tiny_a16)
set(m4_networks ${m0_networks} demo keywords residual keywords_w4:10 keywords_a16:10)
set(m55_networks ${m4_networks})
set(riscv_networks ${m0_networks} demo keywords residual)

set(footprint -P "${CMAKE_CURRENT_SOURCE_DIR}/footprint.cmake")

function(add_footprint_test device stem)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "ALSO;MOST_CODE" ENTRIES)
    list(JOIN ${device}_flags " " flags)
    add_firmware_test(${device}/footprint/${stem} "${CMAKE_COMMAND}" "-Dtools=${arm_tools}" "-Dflags=${flags}"
        -Dobject=${device}/${stem}.o "-Dalso=${arg_ALSO}" "-Dentries=${arg_ENTRIES}" -Dmost_code=${arg_MOST_CODE}
        ${footprint})
endfunction()

function(compile_networks device stem)
    list(TRANSFORM ARGN REPLACE ".+" "${here}/models/\\0.cpp;${here}/models/\\0_self_test.cpp" OUTPUT_VARIABLE sources)
    join_sources(${device}/${stem}.cpp ${sources})
    cross_compile(${device} "${here}/${device}/${stem}.cpp" DEPENDS ${sources})
endfunction()

# All of a device's networks are one program. `keywords` is a unit of its own, and the others are joined.
foreach(device IN LISTS devices)
    set(callers "")
    set(names "")
    foreach(entry IN LISTS ${device}_networks)
        string(REPLACE : ";" entry ${entry}:100)
        list(POP_FRONT entry name samples)
        string(TOUPPER ${name} NAME)
        set(inputs ${${name}_inputs})
        configure_file(network.c.in ${device}/call_${name}.c @ONLY)
        string(APPEND callers "#include \"call_${name}.c\"\n")
        list(APPEND names ${name})
    endforeach()
    list(JOIN names ", &" addresses)
    file(CONFIGURE OUTPUT ${device}/callers.c
         CONTENT "${callers}const struct network* const networks[] = {&${addresses}, NULL};\n")

    list(REMOVE_ITEM names keywords)
    compile_networks(${device} keywords keywords)
    compile_networks(${device} others ${names})
    cross_compile(${device} "${here}/${device}/callers.c" FLAGS "-I${CMAKE_CURRENT_SOURCE_DIR}"
                  DEPENDS "${here}/${device}/keywords.o" "${here}/${device}/others.o")
    cross_compile(${device} run_networks.cpp)
    list(APPEND ${device}_link_flags -lm)  # for the callers' lrintf
    cross_link(${device} networks gcc run_networks callers keywords others ${${device}_startup})
    add_firmware_test(${device}/networks ${${device}_run} ${device}/networks.elf)

    if(device IN_LIST arm_devices)
        list(TRANSFORM names APPEND _run)
        add_footprint_test(${device} keywords ENTRIES keywords_run MOST_CODE 12000)
        add_footprint_test(${device} others ENTRIES ${names})
    endif()
endforeach()

if(arm_missing)
    return()
endif()

# Users of the rest of the freestanding layers. A Cortex-M0 leaves a few more things to the compiler's helpers.
foreach(user consumer/routines descriptor_user integer_user weights_user)
    cmake_path(GET user FILENAME stem)
    cross_compile(m0 ../project/${user}.cpp FLAGS -Wno-psabi)
    add_footprint_test(m0 ${stem} ALSO "|__gnu_thumb1_case_.*|__c[lt]z[sd]i2")
    list(APPEND cross_outputs "${here}/m0/${stem}.o")
endforeach()

cross_compile(m4 faults/faulty_networks.c FLAGS "-I${CMAKE_CURRENT_SOURCE_DIR}")
cross_link(m4 faulty_networks gcc run_networks faulty_networks startup)
set(complaints "sound: passes" "one bit: run_float's output" "of codes: run's output" "self-test: the self-test fails"
    "before: it wrote outside" "after: it wrote outside" "deep: it takes too much" "blank: its output hardly"
    "lost: a file is missing")
add_failure_test(sees_faulty_networks "${m4_run};m4/faulty_networks.elf" "${complaints}")

cross_compile(m4 faults/faulty_object.cpp)
list(APPEND cross_outputs "${here}/m4/faulty_object.o")
list(JOIN m4_flags " " flags)
set(command "${CMAKE_COMMAND}" "-Dtools=${arm_tools}" "-Dflags=${flags}" -Dobject=m4/faulty_object.o
    -Dentries=faulty_run -Dmost_code=16 ${footprint})
set(complaints "needs malloc" "static constructor" "16 bytes in RAM" "soft floating point" "floating-point instruction"
    "more than 16 bytes of code")
add_failure_test(sees_faulty_object "${command}" "${complaints}")
add_failure_test(sees_r9 "${check_r9};-Dobject=m4/faulty_object.o;-Dkernels=dsp_products;${r9_script}"
                 "uses r9: stmdb;does not contain the kernel dsp_products")
