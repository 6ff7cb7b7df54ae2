# The text after "// NAME: " in a case's file, or nothing.
function(read_directive source name variable)
    file(READ "${source}" code)
    string(REGEX MATCH "// ${name}: ([^\n]*)" line "${code}")
    set(${variable} "${CMAKE_MATCH_1}" PARENT_SCOPE)
endfunction()
