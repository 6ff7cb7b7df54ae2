# Gets zlib, the one dependency that is compiled, as ZLIB::ZLIB: find_package first, then conda-forge, then its source.

function(xquant_get_zlib)
    find_package(ZLIB 1.2.9 QUIET GLOBAL)
    if(ZLIB_FOUND)
        message(STATUS "Using zlib from ${ZLIB_INCLUDE_DIRS}")
        return()
    endif()

    set(pinned 1.3.2)
    if(NOT CMAKE_CROSSCOMPILING)
        xquant_conda_environment(zlib prefix OPTIONAL PACKAGES zlib=${pinned})
    endif()
    if(prefix AND EXISTS "${prefix}/lib/libz.a")
        add_library(ZLIB::ZLIB STATIC IMPORTED GLOBAL)
        set_target_properties(ZLIB::ZLIB PROPERTIES IMPORTED_LOCATION "${prefix}/lib/libz.a")
        target_include_directories(ZLIB::ZLIB INTERFACE "${prefix}/include")
        message(STATUS "Using zlib from ${prefix}")
        return()
    endif()

    xquant_dependency(zlib zlib_headers 1.2.9 ${pinned} madler/zlib v .)
    xquant_fetch(zlib)
    if(NOT TARGET zlib_headers)
        message(FATAL_ERROR
            "xquant could not find or download zlib (the logs are in ${XQUANT_DOWNLOADS}). "
            "Install it with any package manager: Debian calls it zlib1g-dev.")
    endif()
    set(sources adler32.c crc32.c deflate.c inffast.c inflate.c inftrees.c trees.c zutil.c)
    list(TRANSFORM sources PREPEND "${XQUANT_DOWNLOADS}/zlib-${zlib_tag}/source/")
    add_library(xquant_zlib STATIC ${sources})
    set_target_properties(xquant_zlib PROPERTIES COMPILE_OPTIONS -w UNITY_BUILD OFF)
    target_link_libraries(xquant_zlib PUBLIC zlib_headers)
    add_library(ZLIB::ZLIB ALIAS xquant_zlib)
endfunction()

xquant_get_zlib()
if(TARGET xquant_zlib)
    enable_language(C)  # Not allowed in a function.
endif()
