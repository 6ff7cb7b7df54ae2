# cmake -Durl=REPOSITORY -Dtag=TAG -P fetch.cmake: puts one tag of a repository into ./source.
cmake_minimum_required(VERSION 4.4)
include(FetchContent)

find_package(Git QUIET)
if(Git_FOUND)
    set(origin GIT_REPOSITORY "${url}.git" GIT_TAG "${tag}" GIT_SHALLOW ON)
else()
    set(origin URL "${url}/archive/refs/tags/${tag}.tar.gz" TLS_VERIFY ON)
endif()
FetchContent_Populate(dependency SOURCE_DIR "${CMAKE_CURRENT_BINARY_DIR}/source" ${origin})
