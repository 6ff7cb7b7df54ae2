# Tests of the project's shape rather than its arithmetic. package.sh runs outside CTest.

set(headers_root "${PROJECT_SOURCE_DIR}/include/xquant")

set(layering -P "${CMAKE_CURRENT_SOURCE_DIR}/layering.cmake")
add_test(NAME layering COMMAND "${CMAKE_COMMAND}" "-Droot=${headers_root}" ${layering})

# The check itself is shown a tree with one fault.
function(add_layering_fault name file code complaint)
    set(root "${CMAKE_CURRENT_BINARY_DIR}/faults/${name}")
    file(WRITE "${root}/${file}" "${code}\n")
    add_test(NAME layering_sees_${name} COMMAND "${CMAKE_COMMAND}" "-Droot=${root}" ${layering})
    set_tests_properties(layering_sees_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${file} ${complaint}")
endfunction()
add_layering_fault(upward_include core/a.hpp "#include \"xquant/codec/b.hpp\"" "includes upwards")
add_layering_fault(relative_include host/a.hpp "#include \"../io/b.hpp\"" "includes ../io/b.hpp")
add_layering_fault(heap codec/a.hpp "#include <vector>" "is freestanding")
add_layering_fault(library host/a.hpp "#include <nlohmann/json.hpp>" "may not use nlohmann")
add_layering_fault(isa_macro codec/a.hpp "#ifdef __AVX2__" "has instruction-set code")
add_layering_fault(intrinsic io/a.hpp "x = vaddq_f32(a, b);" "has instruction-set code")
add_layering_fault(double_literal codec/a.hpp "x = 0.5 * y;" "has a floating literal with no suffix")
add_layering_fault(unknown_folder misc/a.hpp "" "is in no layer")
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/faults/cycle/io/b/b.hpp" "#include \"xquant/io/a/a.hpp\"\n")
add_layering_fault(cycle io/a/a.hpp "#include \"xquant/io/b/b.hpp\"" "")
set_tests_properties(layering_sees_cycle PROPERTIES PASS_REGULAR_EXPRESSION "io/a/ is in an include cycle")

function(add_alone_test name root headers)
    add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" "-Dcompile=${check_syntax};-I${root};${ARGN}" "-Droot=${root}"
        "-Dheaders=${headers}" "-Dunit=${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp"
        -P "${CMAKE_CURRENT_SOURCE_DIR}/alone.cmake")
endfunction()

# Only simd/ and the umbrella headers get xsimd, which is slow to parse.
set(include_folder "${PROJECT_SOURCE_DIR}/include")
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${headers_root}" "${headers_root}/*.hpp")
set(groups "")
foreach(header IN LISTS headers)
    if(x86_64 AND header MATCHES "^simd/x86/(avx2|avx512)")
        set(group ${CMAKE_MATCH_1})
    elseif(header MATCHES "^([^/]+)/")
        set(group ${CMAKE_MATCH_1})
    elseif(header MATCHES "^(math|codec|kernels|freestanding|xquant|xtensor)\\.hpp$")
        set(group cpp20_umbrellas)
    else()
        set(group cpp23_umbrellas)
    endif()
    list(APPEND groups ${group})
    list(APPEND ${group}_headers ${header})
endforeach()
list(REMOVE_DUPLICATES groups)
foreach(group IN LISTS groups)
    set(flags -DXQUANT_NO_SIMD)
    if(group MATCHES "^(simd|avx2|avx512|.*_umbrellas)$")
        set(flags ${${group}_flags})
    endif()
    if(group MATCHES "^(core|formats|simd|avx2|avx512|codec|kernels|host|cpp20_umbrellas)$")
        list(APPEND flags -std=c++20)
    endif()
    add_alone_test(alone/${group} "${include_folder}" "${${group}_headers}" ${flags})
endforeach()

# The check is shown a header that compiles only inside another.
set(root "${CMAKE_CURRENT_BINARY_DIR}/faults/missing_include")
file(WRITE "${root}/xquant/inner.hpp" "#pragma once\ninline std::size_t count;\n")
file(WRITE "${root}/xquant/outer.hpp" "#pragma once\n#include <cstddef>\n#include \"xquant/inner.hpp\"\n")
add_alone_test(alone_sees_missing_include "${root}" "outer.hpp;inner.hpp")
set_tests_properties(alone_sees_missing_include PROPERTIES PASS_REGULAR_EXPRESSION "inner.hpp:2:.*error")

# add_script_test(NAME SCRIPT DEFINITION...) runs SCRIPT.cmake of this directory. A definition may hold a list.
function(add_script_test name script)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "")
    add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" ${arg_UNPARSED_ARGUMENTS}
             -P "${CMAKE_CURRENT_SOURCE_DIR}/${script}.cmake")
endfunction()

function(add_budget_test name header max_lines)
    add_script_test(${name} header_budget "-Droot=${include_folder}" -Dheader=xquant/${header} -Dmax_lines=${max_lines})
endfunction()
add_budget_test(budget/math math.hpp 3000)
add_budget_test(budget/codec codec.hpp 10000)
add_budget_test(budget/graph_core graph_core.hpp 7000)
add_budget_test(budget_sees_excess codec.hpp 3000)
set_tests_properties(budget_sees_excess PROPERTIES PASS_REGULAR_EXPRESSION "exceeds its budget")

add_script_test(requires_cpp20 language_standard "-Dcompile=${check_syntax}" -Dstandard=17 -Drequired=20
    "-Dheaders=${cpp20_umbrellas_headers};codec/dispatch_unit.hpp;kernels/dispatch_unit.hpp")
file(GLOB command_headers RELATIVE "${headers_root}" "${headers_root}/io/*.hpp")
add_script_test(requires_cpp23 language_standard "-Dcompile=${check_syntax}" -Dstandard=20 -Drequired=23
    "-Dheaders=${cpp23_umbrellas_headers};${command_headers}")

function(add_single_precision_test name)
    add_script_test(single_precision/${name} single_precision "-Dcompile=${ARGN};-std=c++20"
        "-Dunit=${CMAKE_CURRENT_BINARY_DIR}/single_precision_${name}.cpp")
endfunction()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    add_single_precision_test(host ${compile} -O1)
else()
    add_skipped_test(single_precision/host "only GCC has -fsingle-precision-constant")
endif()
include("${PROJECT_SOURCE_DIR}/examples/firmware/boards.cmake")
if(arm_missing)
    add_skipped_test(single_precision/cortex_m4 "it needs ${arm_missing}")
else()
    add_single_precision_test(cortex_m4 "${XQUANT_ARM_CXX}" ${m4_flags} ${cross_flags} ${cross_cxx_flags}
        ${XQUANT_WARNINGS} -Wno-psabi "-I${include_folder}" -include xquant/xquant.hpp)
endif()

file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/docs/*.md")
foreach(page IN LISTS pages)
    get_filename_component(name "${page}" NAME_WE)
    add_test(NAME page/${name} COMMAND "${CMAKE_COMMAND}" "-Dpage=${page}" -P "${CMAKE_CURRENT_SOURCE_DIR}/page.cmake")
endforeach()

function(add_examples_test name pages)
    add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" "-Dpages=${pages}" "-Dfolder=${CMAKE_CURRENT_BINARY_DIR}/${name}"
        "-Dcompile=${check_syntax};-DXQUANT_NO_SIMD;-Wno-shadow"  # An example's names become globals.
        -P "${CMAKE_CURRENT_SOURCE_DIR}/examples.cmake")
endfunction()
add_examples_test(examples "${pages}")

set(page "${CMAKE_CURRENT_BINARY_DIR}/faults/wrong_example.md")
file(WRITE "${page}" "```cpp\nconst xq::no_such_type value;\n```\n")
add_examples_test(examples_sees_fault "${page}")
set_tests_properties(examples_sees_fault PROPERTIES PASS_REGULAR_EXPRESSION "no_such_type.*does not compile")

if(XQUANT_EXAMPLES)
    set(run_commands "${CMAKE_CURRENT_SOURCE_DIR}/commands.sh" $<TARGET_FILE:xquant_program>)
    list(FILTER pages EXCLUDE REGEX "/firmware.md$")  # tests/firmware runs it, where there are cross tools.
    add_test(NAME commands COMMAND ${run_commands} ${pages})

    set(page "${CMAKE_CURRENT_BINARY_DIR}/faults/wrong_command.md")
    file(WRITE "${page}" "```sh\nxquant inspect model.onnx --no-such-flag\n```\n")
    add_test(NAME commands_sees_fault COMMAND ${run_commands} "${page}")
    set_tests_properties(commands_sees_fault PROPERTIES PASS_REGULAR_EXPRESSION "no-such-flag.*an example fails")

    function(add_emitted_model_test name)
        add_script_test(emitted_model/${name} emitted_model -Dprogram=$<TARGET_FILE:xquant_program>
            "-Dcompile=${compile};-std=c++20;${ARGN}" "-Ddemo=${PROJECT_SOURCE_DIR}/examples/demo"
            "-Doutput_directory=${CMAKE_CURRENT_BINARY_DIR}/emitted_model_${name}")
    endfunction()
    add_emitted_model_test(scalar -O0 -DXQUANT_NO_SIMD)
    add_emitted_model_test(vector -O2)
endif()

if(NOT x86_64 OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    return()
endif()

# A user's file, built for each instruction set, shares no weak function with the others or with the dispatch units.
function(add_user_object name isa)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "FLAGS;ALSO")
    add_library(user_${name} OBJECT consumer/routines.cpp ${arg_ALSO})
    target_link_libraries(user_${name} PRIVATE xquant::xquant)
    target_compile_options(user_${name} PRIVATE -O2 ${${isa}_flags} ${arg_FLAGS})
    set(${isa}_objects ${${isa}_objects} $<TARGET_OBJECTS:user_${name}> PARENT_SCOPE)
endfunction()
set(baseline_objects $<TARGET_OBJECTS:xquant_dispatch_sse2>)
set(avx2_objects $<TARGET_OBJECTS:xquant_dispatch_avx2>)
set(avx512_objects $<TARGET_OBJECTS:xquant_dispatch_avx512>)
if(TARGET xquant_dispatch_kernels_avx512_vnni)
    list(APPEND baseline_objects $<TARGET_OBJECTS:xquant_dispatch_kernels_sse2>)
    list(APPEND avx2_objects $<TARGET_OBJECTS:xquant_dispatch_kernels_avx2>)
    list(APPEND avx512_objects $<TARGET_OBJECTS:xquant_dispatch_kernels_avx512>)
    set(vnni_objects $<TARGET_OBJECTS:xquant_dispatch_kernels_avx512_vnni>)
endif()
add_user_object(sse2 baseline FLAGS -DXQUANT_DISPATCH ALSO descriptor_user.cpp)
add_user_object(scalar baseline FLAGS -DXQUANT_NO_SIMD)
add_user_object(scalar_avx2 avx2 FLAGS -DXQUANT_NO_SIMD ALSO descriptor_user.cpp)
add_user_object(avx2 avx2)
add_user_object(avx512 avx512)
set(weak_symbols "-Dnm=${CMAKE_NM}" -P "${CMAKE_CURRENT_SOURCE_DIR}/weak_symbols.cmake")
add_test(NAME weak_symbols COMMAND "${CMAKE_COMMAND}"
    "-Dbaseline=${baseline_objects}" "-Davx2=${avx2_objects}" "-Davx512=${avx512_objects}"
    "-Dvnni=${vnni_objects}" ${weak_symbols})
add_test(NAME weak_symbols_sees_sharing COMMAND "${CMAKE_COMMAND}"
    -Dbaseline=$<TARGET_OBJECTS:user_scalar> -Davx2=$<TARGET_OBJECTS:user_scalar>
    "-Davx512=${avx512_objects}" ${weak_symbols})
set_tests_properties(weak_symbols_sees_sharing PROPERTIES PASS_REGULAR_EXPRESSION "avx2 shares a weak function")

add_script_test(link_guard link_guard "-Dcompile=${compile}" "-Doutput_directory=${CMAKE_CURRENT_BINARY_DIR}/link_guard")

# Unoptimised, so that it leaves to the linker every weak symbol that it can.
add_executable(dispatching_user consumer/main.cpp consumer/routines.cpp)
target_link_libraries(dispatching_user PRIVATE xquant::xquant)
target_compile_options(dispatching_user PRIVATE -O0)
xquant_enable_dispatch(dispatching_user)

find_program(XQUANT_QEMU qemu-x86_64)
function(add_emulated_test name)
    if(XQUANT_QEMU)
        add_test(NAME ${name} COMMAND ${ARGN})
    else()
        add_skipped_test(${name} "qemu-x86_64 is not on PATH")
    endif()
endfunction()
add_emulated_test(dispatch_without_avx "${XQUANT_QEMU}" -cpu Nehalem $<TARGET_FILE:dispatching_user> sse2)
add_emulated_test(dispatch_without_avx2 "${XQUANT_QEMU}" -cpu IvyBridge $<TARGET_FILE:dispatching_user> sse2)
foreach(feature pni ssse3 sse4.1 sse4.2 popcnt avx fma f16c xsave)  # pni is SSE3. Without xsave, no system saves AVX state.
    add_emulated_test(dispatch_without/${feature}
        "${XQUANT_QEMU}" -cpu Haswell,-${feature} $<TARGET_FILE:dispatching_user> sse2)
endforeach()
add_emulated_test(dispatch_needs_no_other_feature
    "${XQUANT_QEMU}" -cpu Haswell,-bmi1,-bmi2,-abm,-movbe $<TARGET_FILE:dispatching_user> avx2)
if(TARGET kernels_dispatch_test)
    foreach(cpu Nehalem Haswell)
        add_emulated_test(kernels_on_${cpu} "${XQUANT_QEMU}" -cpu ${cpu} $<TARGET_FILE:kernels_dispatch_test>
            "--test-case=*lanes that*,*for any shape and split,products with *")
    endforeach()
endif()
add_emulated_test(dispatch_with_avx2 "${XQUANT_QEMU}" -cpu Haswell $<TARGET_FILE:dispatching_user> avx2)
if(XQUANT_EXAMPLES)
    add_emulated_test(same_file_on_old_cpu "${CMAKE_COMMAND}" -Dprogram=$<TARGET_FILE:xquant_program>
        "-Dqemu=${XQUANT_QEMU}" "-Dinput=${CMAKE_CURRENT_SOURCE_DIR}/normal_24x196.npy"
        -P "${CMAKE_CURRENT_SOURCE_DIR}/same_file_on_old_cpu.cmake")
endif()
