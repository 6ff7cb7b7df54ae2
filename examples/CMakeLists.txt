option(XQUANT_SCALAR_EXAMPLES "Build the examples without vector code, which compiles faster" OFF)

find_package(Threads REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

function(add_example name)
    cmake_parse_arguments(PARSE_ARGV 1 arg KERNELS "" "")
    add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
    target_link_libraries(${name} PRIVATE xquant::xquant nlohmann_json::nlohmann_json ZLIB::ZLIB)
    if(XQUANT_SCALAR_EXAMPLES)
        target_compile_definitions(${name} PRIVATE XQUANT_NO_SIMD)
    elseif(arg_KERNELS)
        xquant_enable_dispatch(${name} KERNELS)
    else()
        xquant_enable_dispatch(${name})
    endif()
endfunction()

# The `xquant` program. The library's target has that name already.
file(GLOB program_sources CONFIGURE_DEPENDS cli/*.cpp)
add_example(xquant_program KERNELS ${program_sources})
# The commands are one unit, so that the library's code is optimised once. Parsing and printing stay out of it.
set_target_properties(xquant_program PROPERTIES OUTPUT_NAME xquant UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
if(NOT CMAKE_UNITY_BUILD AND NOT CMAKE_CXX_FLAGS_RELEASE MATCHES "-O0")
    set_source_files_properties(cli/main.cpp cli/printing.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()
target_compile_definitions(xquant_program PRIVATE XQUANT_VERSION="${PROJECT_VERSION}")
target_link_libraries(xquant_program PRIVATE CLI11::CLI11 Threads::Threads)
if(XQUANT_INSTALL)
    install(TARGETS xquant_program)
endif()

# A runtime of one's own.
add_example(xquant_runtime KERNELS runtime/runtime.cpp)
target_link_libraries(xquant_runtime PRIVATE Threads::Threads)
if(XQUANT_TESTS)
    add_test(NAME runtime_example COMMAND xquant_runtime)
endif()

# The speed of these examples does not matter, so they are built the quickest way.
function(add_small_example source library expected_output)
    cmake_path(GET source STEM name)
    add_executable(${name}_example ${source})
    target_link_libraries(${name}_example PRIVATE ${library})
    target_compile_definitions(${name}_example PRIVATE XQUANT_NO_SIMD)
    target_compile_options(${name}_example PRIVATE -O0)
    if(XQUANT_TESTS)
        add_test(NAME ${name}_example COMMAND ${name}_example)
        set_tests_properties(${name}_example PROPERTIES PASS_REGULAR_EXPRESSION "${expected_output}")
    endif()
endfunction()
add_small_example(headers/math.cpp xquant::freestanding "^150 6")
add_small_example(headers/codec.cpp xquant::freestanding "^7 -3 1 2")
add_small_example(headers/kernels.cpp xquant::freestanding "^105 215")
add_small_example(graph/add_operator.cpp xquant::xquant "^-3 0 5")
add_small_example(graph/add_pass.cpp xquant::xquant "merge_relus: 1 node removed")

add_custom_target(run_demo USES_TERMINAL WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMAND "${CMAKE_COMMAND}" "-Dprogram=$<TARGET_FILE:xquant_program>" "-Dfolder=${PROJECT_BINARY_DIR}"
            -P examples/demo/demo.cmake VERBATIM)
add_dependencies(run_demo xquant_program)

add_subdirectory(firmware)
