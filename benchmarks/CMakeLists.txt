# xquant_bench, and one module for each peer that can be had. docs/benchmarks.md says how to run it.

set(XQUANT_PEERS_PREFIX "" CACHE PATH "An environment that holds the benchmark's peers; empty to download them")
set(peers_prefix "${XQUANT_PEERS_PREFIX}")
if(NOT peers_prefix)
    xquant_conda_environment(peers peers_prefix OPTIONAL
        PACKAGES onnxruntime-cpp=1.24.2=*cpu libtorch=2.14.1=cpu* onednn=3.13.4)
    # ollama's ggml has AVX code, and that of conda-forge's llama.cpp has none.
    xquant_conda_environment(ggml_peer ggml_prefix OPTIONAL PACKAGES ollama=0.24.0=cpu*)
    include(debian.cmake)
    unpack_debian_packages(xnnpack debian_prefix UNLESS_HEADER xnnpack.h
        PACKAGES libxnnpack-dev libxnnpack0 libpthreadpool-dev libpthreadpool0 libcpuinfo0)
    unpack_debian_packages(gemmlowp debian_prefix UNLESS_HEADER gemmlowp/public/gemmlowp.h PACKAGES libgemmlowp-dev)
endif()
set(peer_folder "${CMAKE_CURRENT_BINARY_DIR}/peers")

add_executable(xquant_bench
    chart.cpp compile_time.cpp limits.cpp main.cpp race.cpp rows.cpp scalar.cpp table.cpp workload.cpp xquant.cpp)
file(GLOB kernel_rows CONFIGURE_DEPENDS kernels/*.cpp)
target_sources(xquant_bench PRIVATE ${kernel_rows})
target_link_libraries(xquant_bench PRIVATE xquant::xquant ${CMAKE_DL_LIBS})
target_compile_options(xquant_bench PRIVATE -march=native)
set_property(SOURCE scalar.cpp PROPERTY COMPILE_DEFINITIONS XQUANT_NO_SIMD)
set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS "BENCH_PEER_DIR=\"${peer_folder}\"")
set_property(SOURCE compile_time.cpp PROPERTY COMPILE_DEFINITIONS
    "BENCH_COMPILER=\"${CMAKE_CXX_COMPILER}\""
    "BENCH_SOURCE_DIR=\"${CMAKE_CURRENT_SOURCE_DIR}\""
    "BENCH_XQUANT_INCLUDE=\"${PROJECT_SOURCE_DIR}/include\""
    "BENCH_XSIMD_INCLUDE=\"$<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>\"")
if(peers_prefix)
    # The peers need the environment's C++ runtime, and a process keeps the first one that it loads.
    set_property(TARGET xquant_bench PROPERTY BUILD_RPATH "${peers_prefix}/lib")
endif()

# One module of peers/<name>.cpp and kernels/peers/<name>_*.cpp.
function(add_peer_module name)
    file(GLOB sources CONFIGURE_DEPENDS peers/${name}.cpp kernels/peers/${name}_*.cpp)
    add_library(peer_${name} MODULE ${sources})
    target_include_directories(peer_${name} PRIVATE "${PROJECT_SOURCE_DIR}/include")  # for the formats' layouts
    set_target_properties(peer_${name} PROPERTIES
        PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY "$<1:${peer_folder}>")
    add_dependencies(xquant_bench peer_${name})
endfunction()

# Builds a peer's module if the header and the libraries are found, in the downloads or else on the system.
# UNLESS_DECLARED names a function that only versions with another interface have.
function(add_peer name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;UNLESS_DECLARED" "FOLDERS;LIBRARIES")
    set(CMAKE_PREFIX_PATH ${peers_prefix} ${debian_prefix} ${CMAKE_PREFIX_PATH})
    find_path(headers "${arg_HEADER}" PATH_SUFFIXES ${arg_FOLDERS} NO_CACHE)
    set(libraries "")
    foreach(library IN LISTS arg_LIBRARIES)
        find_library(path_of_${library} ${library} NO_CACHE)
        list(APPEND libraries "${path_of_${library}}")
    endforeach()
    if(headers AND arg_UNLESS_DECLARED)
        file(STRINGS "${headers}/${arg_HEADER}" other_interface REGEX "${arg_UNLESS_DECLARED}")
    endif()
    if(NOT headers OR other_interface OR libraries MATCHES "NOTFOUND")
        message(STATUS "The benchmark's peer ${name} is missing: docs/benchmarks.md names the version that it needs")
        file(REMOVE "${peer_folder}/${name}.so")
        return()
    endif()

    add_peer_module(${name})
    target_include_directories(peer_${name} SYSTEM PRIVATE "${headers}")
    target_link_libraries(peer_${name} PRIVATE ${libraries})
    if(debian_prefix)
        target_link_options(peer_${name} PRIVATE LINKER:--disable-new-dtags)  # A library's own needs are there too.
    endif()
endfunction()

add_peer(onnxruntime HEADER onnxruntime_cxx_api.h FOLDERS onnxruntime onnxruntime/core/session LIBRARIES onnxruntime)
add_peer(torch HEADER ATen/ATen.h LIBRARIES torch_cpu c10)
add_peer(xnnpack HEADER xnnpack.h UNLESS_DECLARED xnn_reshape_convert LIBRARIES XNNPACK)
add_peer(onednn HEADER oneapi/dnnl/dnnl.hpp LIBRARIES dnnl)
add_peer(gemmlowp HEADER gemmlowp/public/gemmlowp.h)
if(TARGET peer_gemmlowp)  # It is all headers, so it gets the flags that xquant gets.
    target_compile_options(peer_gemmlowp PRIVATE -march=native)
endif()

find_library(ggml_base ggml-base HINTS ${ggml_prefix} ${peers_prefix} PATH_SUFFIXES lib/ollama ollama NO_CACHE)
cmake_path(GET ggml_base PARENT_PATH ggml_folder)
file(GLOB ggml_builds "${ggml_folder}/libggml-cpu-*")
if(ggml_base AND ggml_builds)
    add_peer_module(ggml)
    target_compile_definitions(peer_ggml PRIVATE "BENCH_GGML_DIR=\"${ggml_folder}\"")
    target_link_libraries(peer_ggml PRIVATE ${CMAKE_DL_LIBS})
else()
    message(STATUS "The benchmark's peer ggml is missing: docs/benchmarks.md names the version that it needs")
    file(REMOVE "${peer_folder}/ggml.so")
endif()

add_custom_target(run_benchmarks COMMAND xquant_bench --chart "${PROJECT_BINARY_DIR}/speed.svg" USES_TERMINAL)
