# How xquant's own programs and tests are compiled. None of this reaches a project that uses the library.

# A cross compiler may be older: it builds the C++20 layers.
set(minimum_version_GNU 16)
set(minimum_version_Clang 22)
set(minimum_version "${minimum_version_${CMAKE_CXX_COMPILER_ID}}")
if(NOT CMAKE_CROSSCOMPILING AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS minimum_version)
    message(FATAL_ERROR " xquant requires GCC 16 or Clang 22, but CMAKE_CXX_COMPILER (${CMAKE_CXX_COMPILER}) is "
                        "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}.")
endif()

get_property(multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
if(NOT multi_config AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Debug, Release, RelWithDebInfo or MinSizeRel" FORCE)
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(XQUANT_WARNINGS -Wall -Wextra -Wpedantic -Wconversion -Wshadow)
if(CMAKE_COMPILE_WARNING_AS_ERROR)
    list(APPEND XQUANT_WARNINGS -Werror)  # Spelled out for the tests that call the compiler themselves.
endif()
set(XQUANT_COMPILE_OPTIONS ${XQUANT_WARNINGS})
set(XQUANT_GCC_OPTIONS --param=ggc-min-heapsize=1500000)  # Otherwise it spends a tenth of its time collecting garbage.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    list(APPEND XQUANT_COMPILE_OPTIONS ${XQUANT_GCC_OPTIONS})
endif()
add_compile_options(${XQUANT_COMPILE_OPTIONS})

# ThreadSanitizer's static runtime would clash with the tests' operator new, and Clang sets no path to the shared one.
if(CMAKE_EXE_LINKER_FLAGS_RELEASE MATCHES "-shared-libsan")
    execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libclang_rt.tsan-${CMAKE_SYSTEM_PROCESSOR}.so
                    OUTPUT_VARIABLE runtime)
    cmake_path(GET runtime PARENT_PATH CMAKE_BUILD_RPATH)
endif()
