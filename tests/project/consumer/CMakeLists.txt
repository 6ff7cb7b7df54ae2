# A project that uses xquant: from a git URL if one is given, and otherwise from an install. LIBRARY is the target to
# link, and EXPECTED_STANDARD the value of __cplusplus that it must bring.
cmake_minimum_required(VERSION 4.4)
project(consumer LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)

if(DEFINED URL)
    include(FetchContent)
    FetchContent_Declare(xquant GIT_REPOSITORY "${URL}" GIT_TAG main)
    FetchContent_MakeAvailable(xquant)
else()
    find_package(xquant 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp routines.cpp)
target_link_libraries(consumer PRIVATE ${LIBRARY})
target_compile_definitions(consumer PRIVATE EXPECTED_STANDARD=${EXPECTED_STANDARD})
if(DISPATCH)
    xquant_enable_dispatch(consumer)
endif()
