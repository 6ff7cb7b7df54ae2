# Vector instructions for a project that uses xquant. This file is installed with the package.

set(XQUANT_AVX2_FLAGS -mavx2 -mfma -mf16c CACHE INTERNAL "")
set(XQUANT_AVX512_FLAGS ${XQUANT_AVX2_FLAGS} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512cd CACHE INTERNAL "")

# Gives xquant's own target xsimd, if the project has it or it is installed. Downloads nothing.
function(xquant_link_xsimd library)
    if(CMAKE_SYSTEM_NAME STREQUAL "Generic")  # xsimd does not compile on bare metal.
        return()
    endif()
    if(NOT TARGET xsimd)
        find_package(xsimd CONFIG QUIET)
        if(NOT xsimd_FOUND OR xsimd_VERSION VERSION_LESS 13)
            return()
        endif()
    endif()
    target_link_libraries(${library} INTERFACE $<BUILD_INTERFACE:xsimd>)
endfunction()

# Whether the compiler makes x86-64 code and takes the flags above.
function(xquant_targets_x86_64 variable)
    set(processor "${CMAKE_SYSTEM_PROCESSOR}")
    if(APPLE AND CMAKE_OSX_ARCHITECTURES)
        set(processor "${CMAKE_OSX_ARCHITECTURES}")
    endif()
    if(processor MATCHES "^(x86_64|amd64|AMD64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8 AND NOT MSVC)
        set(${variable} ON PARENT_SCOPE)
    else()
        set(${variable} OFF PARENT_SCOPE)
    endif()
endfunction()

# Links <source>.cpp, compiled for an instruction set, into the target. Each unit is compiled once for a whole project.
function(xquant_link_unit target source isa)
    # A unit gets only the CPU features that dispatch checks, whatever the project's own flags enable. -mno-sse3 also
    # turns off every later vector extension. SHELL: keeps CMake from dropping a flag that the project has too.
    set(baseline_flags -march=x86-64 -mno-sse3 -mno-lzcnt -mno-movbe -mno-bmi -mno-bmi2 -mno-gfni)
    set(sse2_flags -mno-popcnt -mno-xsave)
    set(avx2_flags ${XQUANT_AVX2_FLAGS})
    set(avx512_flags ${XQUANT_AVX512_FLAGS})
    set(avx512_vnni_flags ${XQUANT_AVX512_FLAGS} -mavx512vnni)
    string(JOIN " " flags -O2 ${baseline_flags} ${${isa}_flags})
    set(unit xquant_${source}_${isa})
    if(NOT TARGET ${unit})
        add_library(${unit} OBJECT EXCLUDE_FROM_ALL "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${source}_unit.cpp")
        target_link_libraries(${unit} PRIVATE xquant::freestanding)
        # -O2 in every build type: unoptimised objects share weak symbols, and the linker could then hand this
        # unit's copy of one to a processor that cannot run it.
        target_compile_options(${unit} PRIVATE "SHELL:${flags}")
        set_target_properties(${unit} PROPERTIES
            POSITION_INDEPENDENT_CODE ON INTERPROCEDURAL_OPTIMIZATION OFF CXX_SCAN_FOR_MODULES OFF)
    endif()
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${unit}>)
endfunction()

# xquant_enable_dispatch(<target> [KERNELS])
#
# The target picks SSE2, AVX2 or AVX-512 when it runs. With KERNELS the kernels do too, and may also pick VNNI. Does
# nothing on other processors or without xsimd.
function(xquant_enable_dispatch target)
    cmake_parse_arguments(PARSE_ARGV 1 arg KERNELS "" "")
    if(arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "xquant_enable_dispatch takes a target and KERNELS, not ${arg_UNPARSED_ARGUMENTS}")
    endif()
    xquant_targets_x86_64(x86_64)
    get_target_property(libraries xquant::freestanding INTERFACE_LINK_LIBRARIES)
    if(NOT x86_64 OR NOT libraries MATCHES "xsimd")
        return()
    endif()

    foreach(isa sse2 avx2 avx512)
        xquant_link_unit(${target} dispatch ${isa})
    endforeach()
    target_compile_definitions(${target} PRIVATE XQUANT_DISPATCH)
    if(arg_KERNELS)
        foreach(isa sse2 avx2 avx512 avx512_vnni)
            xquant_link_unit(${target} dispatch_kernels ${isa})
        endforeach()
        target_compile_definitions(${target} PRIVATE XQUANT_DISPATCH_KERNELS)
    endif()
endfunction()
