# cmake -Dcompile=COMMAND -Dunit=FILE -P single_precision.cmake
# With -fsingle-precision-constant the compiler generates the same assembly as without, and so the same results.
cmake_minimum_required(VERSION 4.4)

file(WRITE "${unit}" "#include \"integer_user.cpp\"\n#include \"single_precision_user.cpp\"\n")
foreach(mode single-precision-constant no-single-precision-constant)
    execute_process(COMMAND ${compile} -f${mode} "-I${CMAKE_CURRENT_LIST_DIR}" -S "${unit}" -o "${unit}.${mode}.s"
                    COMMAND_ERROR_IS_FATAL ANY)
endforeach()
execute_process(COMMAND diff "${unit}.single-precision-constant.s" "${unit}.no-single-precision-constant.s"
                COMMAND_ERROR_IS_FATAL ANY)
