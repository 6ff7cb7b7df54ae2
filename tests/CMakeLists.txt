# Each folder's *_test.cpp files are one translation unit and one program. The layers that hold vector code are built
# once for each variant: an instruction set, or run-time dispatch.

set(vector_layers simd codec kernels)

xquant_targets_x86_64(x86_64)
if(x86_64)
    set(all_variants scalar sse2 avx2 avx512 dispatch)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
    set(all_variants scalar neon)
else()
    set(all_variants scalar)
endif()
set(XQUANT_TEST_VARIANTS "${all_variants}" CACHE STRING "The variants of the vector layers' tests")
set(XQUANT_TEST_SKIP "" CACHE STRING "Folders of tests to leave out")
set(XQUANT_TEST_FLAGS "" CACHE STRING "More compiler flags for the tests that have no variants")

set(scalar_flags -DXQUANT_NO_SIMD)
set(avx2_flags ${XQUANT_AVX2_FLAGS})
set(avx512_flags ${XQUANT_AVX512_FLAGS})
set(neon_dot_flags -march=armv8.2-a+dotprod)

find_package(Threads REQUIRED)
add_library(test_main OBJECT support/main.cpp)
target_include_directories(test_main PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(test_main PUBLIC
    XQUANT_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}" DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_compile_options(test_main PRIVATE -O0)  # The runner is slow to optimise, and its speed does not matter.
target_link_libraries(test_main PUBLIC
    xquant::xquant doctest::doctest nlohmann_json::nlohmann_json xtensor xtl Threads::Threads
    $<TARGET_NAME_IF_EXISTS:ZLIB::ZLIB>)

if(x86_64)
    add_executable(if_supported support/if_supported.cpp)
endif()

function(add_test_program name sources)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" FLAGS LAUNCHER)
    add_executable(${name}_test ${sources})
    separate_arguments(flags NATIVE_COMMAND "${arg_FLAGS}")
    target_compile_options(${name}_test PRIVATE ${flags})
    set_target_properties(${name}_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_link_libraries(${name}_test PRIVATE test_main)
    if(arg_LAUNCHER)
        add_test(NAME ${name} COMMAND ${arg_LAUNCHER} $<TARGET_FILE:${name}_test>)
        set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
    else()
        add_test(NAME ${name} COMMAND ${name}_test)
    endif()
    set_tests_properties(${name} PROPERTIES LABELS unit)
endfunction()

function(add_test_variant layer variant sources)
    set(name ${layer}_${variant})
    if(variant MATCHES "^avx")
        set(launcher if_supported ${variant})
    endif()
    add_test_program(${name} "${sources};support/variant_check.cpp"
                     FLAGS "${XQUANT_TEST_FLAGS_${variant}}" LAUNCHER ${launcher})
    target_compile_options(${name}_test PRIVATE ${${variant}_flags})
    target_compile_definitions(${name}_test PRIVATE XQUANT_TEST_VARIANT="${variant}")
    if(name STREQUAL "kernels_dispatch")
        xquant_enable_dispatch(${name}_test KERNELS)
    elseif(variant STREQUAL "dispatch")
        xquant_enable_dispatch(${name}_test)
    endif()
endfunction()

file(GLOB layers CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*_test.cpp)
list(TRANSFORM layers REPLACE "/.*" "")
list(REMOVE_DUPLICATES layers)
list(REMOVE_ITEM layers ${XQUANT_TEST_SKIP})
if(NOT XQUANT_EXAMPLES)
    list(REMOVE_ITEM layers cli)
endif()

foreach(layer IN LISTS layers)
    file(GLOB sources ${layer}/*_test.cpp)
    if(layer IN_LIST vector_layers)
        foreach(variant IN LISTS XQUANT_TEST_VARIANTS)
            add_test_variant(${layer} ${variant} "${sources}")
        endforeach()
    else()
        add_test_program(${layer} "${sources}" FLAGS "${XQUANT_TEST_FLAGS}")
    endif()
endforeach()

if(TARGET kernels_neon_test)  # Only the kernels use the dot-product extension.
    file(GLOB sources kernels/*_test.cpp)
    add_test_variant(kernels neon_dot "${sources}")
endif()

if(TARGET cli_test)
    target_compile_definitions(cli_test PRIVATE XQUANT_PROGRAM="$<TARGET_FILE:xquant_program>")
    add_dependencies(cli_test xquant_program)
endif()

if(XQUANT_PROJECT_TESTS)
    # Tests that only compile call the compiler themselves: builds in one folder could not run side by side.
    set(check_syntax "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only ${XQUANT_WARNINGS} "-I${PROJECT_SOURCE_DIR}/include")
    if(CMAKE_OSX_SYSROOT)
        list(APPEND check_syntax -isysroot "${CMAKE_OSX_SYSROOT}")
    endif()
    foreach(library xsimd xtl xtensor nlohmann_json::nlohmann_json ZLIB::ZLIB)
        get_target_property(folders ${library} INTERFACE_INCLUDE_DIRECTORIES)
        list(REMOVE_ITEM folders ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
        list(TRANSFORM folders PREPEND -isystem)
        list(APPEND check_syntax ${folders})
    endforeach()
    list(REMOVE_DUPLICATES check_syntax)

    add_subdirectory(compile_fail)
    add_subdirectory(project)
endif()
