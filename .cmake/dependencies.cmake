# Gets the libraries that a top-level build needs: find_package first, then conda-forge, then FetchContent.
# All are header-only, so a download becomes an imported target over its headers, and its own CMake code never runs.

include("${CMAKE_CURRENT_LIST_DIR}/conda.cmake")

set(XQUANT_GITHUB "https://github.com" CACHE STRING "Where FetchContent gets the dependencies: GitHub or a mirror")

# `oldest` is what find_package accepts; `pinned` is what is downloaded.
macro(xquant_dependency name target oldest pinned repository tag_prefix headers)
    list(APPEND xquant_dependencies ${name})
    string(TOLOWER "${name}=${pinned}" ${name}_spec)
    set(${name}_target ${target})
    set(${name}_oldest ${oldest})
    set(${name}_url "${XQUANT_GITHUB}/${repository}")
    set(${name}_tag "${tag_prefix}${pinned}")
    set(${name}_headers ${headers})
endmacro()

#                 name          target                       oldest pinned repository            tag headers
xquant_dependency(xsimd         xsimd                        14.2   14.2.0 xtensor-stack/xsimd   ""  include)
xquant_dependency(xtl           xtl                          0.8    0.8.2  xtensor-stack/xtl     ""  include)
xquant_dependency(xtensor       xtensor                      0.27.1 0.27.1 xtensor-stack/xtensor ""  include)
xquant_dependency(doctest       doctest::doctest             2.5    2.5.2  doctest/doctest       v   .)
xquant_dependency(nlohmann_json nlohmann_json::nlohmann_json 3.12   3.12.0 nlohmann/json         v   include)
xquant_dependency(CLI11         CLI11::CLI11                 2.7    2.7.2  CLIUtils/CLI11        v   include)

function(xquant_import_headers name folder)
    add_library(${${name}_target} INTERFACE IMPORTED)
    target_include_directories(${${name}_target} INTERFACE "${folder}")
    message(STATUS "Using ${name} from ${folder}")
endfunction()

# Downloads the pinned tag, unless an earlier configure has. FetchContent stops whoever calls it when a download fails,
# so it runs in a process of its own, and one message can then name all that is missing.
function(xquant_fetch name)
    set(folder "${XQUANT_DOWNLOADS}/${name}-${${name}_tag}")
    file(LOCK "${folder}.lock" GUARD FUNCTION)
    if(NOT EXISTS "${folder}/complete")
        message(STATUS "Fetching ${${name}_url} at ${${name}_tag}")
        file(REMOVE_RECURSE "${folder}")
        file(MAKE_DIRECTORY "${folder}")
        execute_process(
            COMMAND "${CMAKE_COMMAND}" "-Durl=${${name}_url}" "-Dtag=${${name}_tag}"
                    "-DCMAKE_GENERATOR=${CMAKE_GENERATOR}" "-DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}"
                    -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/fetch.cmake"
            WORKING_DIRECTORY "${folder}"
            RESULT_VARIABLE failed OUTPUT_FILE "${folder}.log" ERROR_FILE "${folder}.log")
        if(failed)
            return()
        endif()
        file(TOUCH "${folder}/complete")
    endif()
    xquant_import_headers(${name} "${folder}/source/${${name}_headers}")
endfunction()

# Those of the named dependencies that have no target yet, and their conda specs.
function(xquant_missing names_variable specs_variable)
    set(names "")
    set(specs "")
    foreach(name IN LISTS ARGN)
        if(NOT TARGET ${${name}_target})
            list(APPEND names ${name})
            list(APPEND specs ${${name}_spec})
        endif()
    endforeach()
    set(${names_variable} "${names}" PARENT_SCOPE)
    set(${specs_variable} "${specs}" PARENT_SCOPE)
endfunction()

function(xquant_get_dependencies)
    foreach(name IN LISTS xquant_dependencies)
        find_package(${name} ${${name}_oldest} CONFIG QUIET)
        if(${name}_FOUND AND name IN_LIST ARGN)
            message(STATUS "Using ${name} from ${${name}_DIR}")
        endif()
    endforeach()

    xquant_missing(missing specs ${ARGN})
    if(missing)
        # The environment holds all that this machine lacks, not only what this preset needs, so that one serves all.
        xquant_missing(all_missing all_specs ${xquant_dependencies})
        list(REMOVE_ITEM all_specs ${xtensor_spec})
        if(all_specs)
            xquant_conda_environment(libraries libraries_prefix OPTIONAL PACKAGES ${all_specs})
        endif()
    endif()
    foreach(name IN LISTS missing)
        set(prefix "${libraries_prefix}")
        if(name STREQUAL "xtensor")  # Its package requires an older xsimd, which only XTENSOR_USE_XSIMD would use.
            xquant_conda_environment(xtensor prefix OPTIONAL PACKAGES --no-deps ${xtensor_spec})
        endif()
        if(prefix)
            xquant_import_headers(${name} "${prefix}/include")
        else()
            xquant_fetch(${name})
        endif()
    endforeach()

    xquant_missing(missing specs ${ARGN})
    if(missing)
        list(JOIN missing ", " missing)
        list(JOIN specs " " specs)
        message(FATAL_ERROR
            "xquant could not find or download ${missing} (the logs are in ${XQUANT_DOWNLOADS}). "
            "Install ${specs} with any package manager, and add their prefixes to CMAKE_PREFIX_PATH. "
            "The library itself needs none of them: "
            "-DXQUANT_HEADERS_ONLY=ON installs it alone.")
    endif()
endfunction()
