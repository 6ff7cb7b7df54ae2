# cmake -Droot=include/xquant -P layering.cmake: checks what each header may include and mention.
cmake_minimum_required(VERSION 4.4)

# A layer includes only itself and those before it. An umbrella header ranks with the last layer that it includes.
set(layers core formats simd codec kernels host graph ops passes train platform serialization codegen language io)
set(layer_of_math.hpp formats)
set(layer_of_codec.hpp codec)
set(layer_of_kernels.hpp kernels)
set(layer_of_freestanding.hpp kernels)
set(layer_of_xquant.hpp host)
set(layer_of_xtensor.hpp host)
set(layer_of_graph_core.hpp graph)
set(layer_of_graph.hpp passes)
set(layer_of_quantizing.hpp passes)
set(layer_of_train.hpp io)
set(layer_of_finetuning.hpp io)

# Standard headers whose use needs no heap, I/O or libm: all that the layers up to kernels/ may include.
set(freestanding_headers
    algorithm array bit cfloat climits compare concepts cstddef cstdint cstring initializer_list iterator limits
    numbers numeric optional span string_view tuple type_traits utility version)

# Other libraries, and the files that may include each.
set(libraries xsimd xtensor nlohmann zlib)
set(users_of_xsimd "^simd/")
set(users_of_xtensor "^(host/xtensor_adapter\\.hpp|xtensor\\.hpp|train/)")
set(users_of_nlohmann "^serialization/")
set(users_of_zlib "^serialization/")

string(JOIN "|" instruction_set_code
    "intrin\\.h" "arm_(neon|sve|mve)\\.h" "cpuid\\.h" "xsimd(::|/)" "XSIMD_"
    "_mm(256|512)?_[a-z]" "__m(64|128|256|512|mask)" "__builtin_(ia32|neon|aarch64|cpu)_"
    "[^a-z_]v[a-z0-9_]+_[fsu](8|16|32|64)\\(" "(float|int)[0-9]+x[0-9]+(x[0-9])?_t"
    "__(SSS?E|AVX|FMA|F16C|BMI|ARM_|x86_64|i386|aarch64|arm__|riscv)")

# Without a suffix, -fsingle-precision-constant changes its type.
set(float_literal "[0-9]*\\.[0-9]+|[0-9]+\\.|[0-9.]+e[-+]?[0-9]+|0x[0-9a-fA-F.]+p[-+]?[0-9]+")

function(fault file what)
    message(SEND_ERROR " ${file} ${what}")  # The leading space stops CMake from wrapping the line.
endfunction()

# The position of a path's layer in the list, or -1.
function(rank_of path variable)
    string(REGEX REPLACE "/.*" "" layer "${path}")
    if(DEFINED layer_of_${layer})
        set(layer ${layer_of_${layer}})
    endif()
    list(FIND layers "${layer}" rank)
    set(${variable} ${rank} PARENT_SCOPE)
endfunction()

function(check_include file included)
    rank_of("${file}" rank)
    rank_of(kernels last_freestanding)
    if(included MATCHES "^xquant/(.*)")
        rank_of("${CMAKE_MATCH_1}" included_rank)
        if(included MATCHES "\\.\\./" OR included_rank EQUAL -1 OR included_rank GREATER rank)
            fault("${file}" "includes upwards: ${included}")
        endif()
        cmake_path(GET file PARENT_PATH from)
        string(REGEX REPLACE "^xquant/(.*)/[^/]*$" "\\1" to "${included}")
        if(from MATCHES "/" AND to MATCHES "/" AND NOT from STREQUAL to)
            set_property(GLOBAL APPEND PROPERTY includes_of_${from} ${to})
            set_property(GLOBAL APPEND PROPERTY subdirectories ${from})
        endif()
        return()
    endif()
    foreach(library IN LISTS libraries)
        if(included MATCHES "^${library}")
            if(NOT file MATCHES "${users_of_${library}}")
                fault("${file}" "may not use ${library}")
            endif()
            return()
        endif()
    endforeach()
    if(included MATCHES "\\.hpp$")
        fault("${file}" "includes ${included}, which is neither xquant/... nor a known library")
    elseif(rank LESS_EQUAL last_freestanding AND NOT included IN_LIST freestanding_headers
           AND NOT included MATCHES "${instruction_set_code}")
        fault("${file}" "is freestanding, but includes ${included}")
    endif()
endfunction()

file(REAL_PATH "${root}" root)
file(GLOB_RECURSE files RELATIVE "${root}" "${root}/*")
if(NOT files)
    message(FATAL_ERROR "no headers in ${root}")
endif()

foreach(file IN LISTS files)
    rank_of("${file}" rank)
    if(rank EQUAL -1)
        fault("${file}" "is in no layer")
        continue()
    endif()
    file(READ "${root}/${file}" code)
    string(REGEX REPLACE "//[^\n]*" "" code "${code}")
    if(NOT file MATCHES "^simd/" AND code MATCHES "${instruction_set_code}")
        fault("${file}" "has instruction-set code outside simd/: ${CMAKE_MATCH_0}")
    endif()
    rank_of(kernels last_freestanding)
    if(rank LESS_EQUAL last_freestanding)
        string(REGEX REPLACE "\"[^\"\n]*\"" "" code_without_strings "${code}")
        if(code_without_strings MATCHES "[^A-Za-z0-9_.](${float_literal})[^A-Za-z0-9_.]")
            fault("${file}" "has a floating literal with no suffix, F or _f64: ${CMAKE_MATCH_1}")
        endif()
    endif()
    string(REGEX REPLACE "#include <xquant requires [^>]*>" "" code "${code}")  # A fatal message, not a file.
    string(REGEX MATCHALL "# *include *[<\"][^>\"]+" includes "${code}")
    list(TRANSFORM includes REPLACE ".*[<\"]" "")
    foreach(included IN LISTS includes)
        check_include("${file}" "${included}")
    endforeach()
endforeach()

# The subdirectories of the layers include each other without a cycle.
get_property(subdirectories GLOBAL PROPERTY subdirectories)
list(REMOVE_DUPLICATES subdirectories)
foreach(start IN LISTS subdirectories)
    get_property(pending GLOBAL PROPERTY includes_of_${start})
    set(reached "")
    while(pending)
        list(POP_FRONT pending directory)
        list(APPEND reached ${directory})
        get_property(next GLOBAL PROPERTY includes_of_${directory})
        list(APPEND pending ${next})
        list(REMOVE_ITEM pending ${reached})
    endwhile()
    if(start IN_LIST reached)
        fault("${start}/" "is in an include cycle")
    endif()
endforeach()
