# The single header is the library, for every instruction set. The emitted networks are also built from it.

function(add_header_test name)
    add_firmware_test(single_header/${name} "${CMAKE_COMMAND}" "-Dcompile=${ARGN}"
        "-Dlibrary=${PROJECT_SOURCE_DIR}/include" "-Dsingle=${here}/single_header"
        -P "${CMAKE_CURRENT_SOURCE_DIR}/same_header.cmake")
endfunction()

get_target_property(xsimd_folders xsimd INTERFACE_INCLUDE_DIRECTORIES)
list(REMOVE_ITEM xsimd_folders ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM xsimd_folders PREPEND -isystem)

add_header_test(host "${CMAKE_CXX_COMPILER}" ${xsimd_folders})
if(x86_64)
    add_header_test(avx2 "${CMAKE_CXX_COMPILER}" ${xsimd_folders} ${XQUANT_AVX2_FLAGS})
    add_header_test(avx512 "${CMAKE_CXX_COMPILER}" ${xsimd_folders} ${XQUANT_AVX512_FLAGS})
    find_program(XQUANT_AARCH64_CXX aarch64-linux-gnu-g++)
    if(XQUANT_AARCH64_CXX)
        add_header_test(neon "${XQUANT_AARCH64_CXX}" ${xsimd_folders})
    endif()
endif()
foreach(device IN LISTS devices)
    add_header_test(${device} "${${device}_tools}g++" ${${device}_flags})
endforeach()
