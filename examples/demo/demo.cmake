# cmake -Dprogram=XQUANT -Dfolder=FOLDER -P demo.cmake: calibrates, quantizes and runs the demo's model, and prints its
# accuracy, size and speed before and after. It writes to FOLDER.
cmake_minimum_required(VERSION 4.4)

# Paths are shown as one would type them here.
file(REAL_PATH "${folder}" folder)
file(RELATIVE_PATH float_model "${CMAKE_SOURCE_DIR}" "${CMAKE_CURRENT_LIST_DIR}/mobilenet.onnx")
file(RELATIVE_PATH int8_model "${CMAKE_SOURCE_DIR}" "${folder}/mobilenet-int8.onnx")
string(REPLACE mobilenet.onnx calibration.npz calibration "${float_model}")
string(REPLACE mobilenet.onnx test.npz test "${float_model}")

function(say text)
    execute_process(COMMAND "${CMAKE_COMMAND}" -E echo "${text}")  # message() would write to standard error.
endfunction()

function(show)
    list(JOIN ARGN " " words)
    say("\n$ xquant ${words}")
    execute_process(COMMAND "${program}" ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# A quotient of whole numbers, with so many decimals.
function(quotient variable dividend divisor decimals)
    string(REPEAT 0 ${decimals} zeros)
    math(EXPR scaled "(${dividend} * 1${zeros} + ${divisor} / 2) / ${divisor}")
    math(EXPR whole "${scaled} / 1${zeros}")
    math(EXPR fraction "1${zeros} + ${scaled} % 1${zeros}")
    string(SUBSTRING ${fraction} 1 -1 fraction)
    set(${variable} ${whole}.${fraction} PARENT_SCOPE)
endfunction()

# Sets <kind>_hits, _bytes and _microseconds. The time is the best of a few runs, as others may be using the machine.
function(measure kind)
    foreach(turn RANGE 4)
        execute_process(COMMAND "${program}" eval ${${kind}_model} --input ${test} --labels ${test} --threads 1 --json
                        OUTPUT_VARIABLE report COMMAND_ERROR_IS_FATAL ANY)
        string(REGEX MATCH "\"seconds\":([0-9]+)\\.([0-9]*)" seconds "${report}")
        string(SUBSTRING "${CMAKE_MATCH_2}000000" 0 6 fraction)
        math(EXPR microseconds "${CMAKE_MATCH_1}${fraction}")
        if(turn EQUAL 0 OR microseconds LESS best)
            set(best ${microseconds})
        endif()
    endforeach()
    string(JSON hits GET "${report}" top1_hits)
    string(JSON samples GET "${report}" samples)
    file(SIZE "${CMAKE_SOURCE_DIR}/${${kind}_model}" bytes)
    set(${kind}_hits ${hits} PARENT_SCOPE)
    set(${kind}_bytes ${bytes} PARENT_SCOPE)
    set(${kind}_microseconds ${best} PARENT_SCOPE)
    set(samples ${samples} PARENT_SCOPE)
endfunction()

function(say_row)
    set(line "")
    foreach(cell IN LISTS ARGN)
        string(SUBSTRING "${cell}              " 0 14 cell)
        string(APPEND line "${cell}")
    endforeach()
    string(REGEX REPLACE " +$" "" line "${line}")
    say("${line}")
endfunction()

show(quantize ${float_model} ${int8_model} --input ${calibration})
foreach(kind float int8)
    show(eval ${${kind}_model} --input ${test} --labels ${test})
    measure(${kind})
endforeach()

say("\nA small MobileNet on ${samples} test images of Fashion-MNIST, on one thread:\n")
say_row(model top-1 file "an image")
foreach(kind float int8)
    quotient(percent "100 * ${${kind}_hits}" ${samples} 2)
    quotient(kilobytes ${${kind}_bytes} 1000 1)
    quotient(each ${${kind}_microseconds} ${samples} 1)
    say_row(${kind} ${percent}% "${kilobytes} kB" "${each} us")
endforeach()
quotient(smaller ${float_bytes} ${int8_bytes} 2)
quotient(speed ${float_microseconds} ${int8_microseconds} 2)
say("\nThe int8 model is ${smaller}x smaller, and runs at ${speed}x the speed.")

math(EXPR points_lost "100 * (${float_hits} - ${int8_hits}) / ${samples}")
if(points_lost GREATER_EQUAL 2)
    message(FATAL_ERROR "the int8 model has lost ${points_lost} points of top-1 or more")
endif()
