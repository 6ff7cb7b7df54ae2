# The headers, the single header, and a CMake package that holds no absolute path, so that an install can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder "${CMAKE_INSTALL_DATADIR}/cmake/xquant")
set(version_file "${PROJECT_BINARY_DIR}/xquantConfigVersion.cmake")
write_basic_package_version_file("${version_file}" COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

install(DIRECTORY include/xquant TYPE INCLUDE)
install(TARGETS xquant xquant_freestanding EXPORT xquantTargets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT xquantTargets NAMESPACE xquant:: DESTINATION "${package_folder}")
install(DIRECTORY .cmake/package/ DESTINATION "${package_folder}")
install(FILES "${version_file}" DESTINATION "${package_folder}")

set(single_header "${PROJECT_BINARY_DIR}/installed_single_header")
install(CODE "execute_process(COMMAND \"\${CMAKE_COMMAND}\" [[-Doutput=${single_header}]]
                              -P [[${CMAKE_CURRENT_LIST_DIR}/single_header.cmake]] COMMAND_ERROR_IS_FATAL ANY)")
install(DIRECTORY "${single_header}/" DESTINATION "${CMAKE_INSTALL_DATADIR}/xquant/single_header")
