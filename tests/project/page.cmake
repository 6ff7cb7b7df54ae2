# Follows a page's links.

cmake_minimum_required(VERSION 4.4)

file(READ "${page}" text)
get_filename_component(folder "${page}" DIRECTORY)

string(REGEX REPLACE "[][]" "@" flat "${text}")  # A bracket would upset the list.
string(REGEX REPLACE "```[^`]*```|`[^`\n]*`" "" flat "${flat}")
string(REGEX MATCHALL "@\\([^):]+\\)" links "${flat}")
foreach(link IN LISTS links)
    string(REGEX MATCH "@\\(([^#]*)#?(.*)\\)" _ "${link}")
    set(anchor "${CMAKE_MATCH_2}")
    set(target "${page}")
    if(CMAKE_MATCH_1)
        set(target "${folder}/${CMAKE_MATCH_1}")
    endif()
    if(NOT EXISTS "${target}")
        message(SEND_ERROR "${page} links to ${target}, which does not exist")
    elseif(anchor)
        file(STRINGS "${target}" headings REGEX "^#+ ")
        string(TOLOWER "${headings}" headings)
        list(TRANSFORM headings REPLACE "^#+ |[^a-z0-9_ -]" "")
        list(TRANSFORM headings REPLACE " " "-")
        if(NOT anchor IN_LIST headings)
            message(SEND_ERROR "${page} links to #${anchor}, which is no heading of ${target}")
        endif()
    endif()
endforeach()
