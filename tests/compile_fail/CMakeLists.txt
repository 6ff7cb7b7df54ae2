# Each .cpp file here is one misuse. Its "// error:" line gives the sentence that must stop the build, and
# an optional "// flags:" line adds to the compiler's.

file(GLOB cases CONFIGURE_DEPENDS *.cpp)
foreach(case IN LISTS cases)
    cmake_path(GET case STEM name)
    if(name STREQUAL "unchecked_cpu_feature" AND NOT x86_64)
        add_skipped_test(compile_fail/${name} "only x86-64 has dispatch")
        continue()
    endif()
    add_test(NAME compile_fail/${name} COMMAND "${CMAKE_COMMAND}" "-Dcompile=${check_syntax};-DXQUANT_NO_SIMD"
             "-Dcompiler=${CMAKE_CXX_COMPILER_ID}" "-Dsource=${case}"
             -P "${CMAKE_CURRENT_SOURCE_DIR}/expect_error.cmake")
endforeach()

add_test(NAME compile_fail_covers_every_sentence COMMAND "${CMAKE_COMMAND}"
         "-Droot=${PROJECT_SOURCE_DIR}/include/xquant" -P "${CMAKE_CURRENT_SOURCE_DIR}/every_sentence.cmake")

add_test(NAME fast_math_can_be_allowed COMMAND ${check_syntax} -ffast-math -DXQUANT_ALLOW_FAST_MATH
         "${CMAKE_CURRENT_SOURCE_DIR}/fast_math.cpp" COMMAND_EXPAND_LISTS)
