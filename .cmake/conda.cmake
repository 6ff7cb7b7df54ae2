include_guard(GLOBAL)

set(XQUANT_DOWNLOADS "${PROJECT_SOURCE_DIR}/build/downloads" CACHE PATH "Where downloads go; all presets share it")

# xquant_conda_environment(<name> <prefix-variable> [OPTIONAL] PACKAGES <spec>... [PIP <requirement>...])
#
# Installs packages from conda-forge into ${XQUANT_DOWNLOADS}/<name>, and sets the variable to that folder. PIP adds
# what only pip installs; list `pip` among the PACKAGES then. The environment is made again only when the lists change.
# A failure stops the configure; with OPTIONAL it leaves the variable empty instead.
function(xquant_conda_environment name prefix_variable)
    cmake_parse_arguments(PARSE_ARGV 2 arg OPTIONAL "" "PACKAGES;PIP")
    set(prefix "${XQUANT_DOWNLOADS}/${name}")
    set(stamp "${prefix}/xquant-packages.txt")
    set(wanted ${arg_PACKAGES} ${arg_PIP})
    list(JOIN wanted " " wanted)
    set(${prefix_variable} "${prefix}" PARENT_SCOPE)

    file(LOCK "${prefix}.lock" GUARD FUNCTION)  # Two presets may be configuring at once.
    if(EXISTS "${stamp}")
        file(READ "${stamp}" installed)
        if(installed STREQUAL wanted)
            return()
        endif()
    endif()

    find_program(XQUANT_CONDA NAMES micromamba mamba conda DOC "Installs packages from conda-forge")
    if(XQUANT_CONDA)
        message(STATUS "Installing from conda-forge: ${wanted}")
        file(REMOVE_RECURSE "${prefix}")
        execute_process(
            COMMAND "${XQUANT_CONDA}" create --yes --prefix "${prefix}" --override-channels --channel conda-forge
                    ${arg_PACKAGES}
            RESULT_VARIABLE failed OUTPUT_FILE "${prefix}.log" ERROR_FILE "${prefix}.log")
        if(arg_PIP AND NOT failed)
            execute_process(COMMAND "${prefix}/bin/python" -m pip install ${arg_PIP}
                            RESULT_VARIABLE failed OUTPUT_FILE "${prefix}.log" ERROR_FILE "${prefix}.log")
        endif()
        if(NOT failed)
            file(WRITE "${stamp}" "${wanted}")
            return()
        endif()
        set(cause "the install failed, see ${prefix}.log")
    else()
        set(cause "none of micromamba, mamba and conda is on PATH")
    endif()

    if(NOT arg_OPTIONAL)
        message(FATAL_ERROR "Could not get ${wanted} from conda-forge: ${cause}")
    endif()
    message(STATUS "Not using conda-forge: ${cause}")
    set(${prefix_variable} "" PARENT_SCOPE)
endfunction()
