# A libFuzzer program for each header that XQUANT_FUZZ names, and a test that runs each of its targets.

set(XQUANT_FUZZ_SECONDS 600 CACHE STRING "How long each fuzz target runs")
set(scheme_targets scheme)
set(arrays_targets npz array)
set(checkpoints_targets safetensors gguf npy)
set(models_targets onnx)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)

add_custom_target(fuzzers)
foreach(header IN LISTS XQUANT_FUZZ)
    add_executable(fuzz_${header} entry.cpp)
    add_dependencies(fuzzers fuzz_${header})
    target_include_directories(fuzz_${header} PRIVATE ..)
    # The tests' builders of files work inside their assertions, so those are evaluated though doctest is left out.
    target_compile_definitions(fuzz_${header} PRIVATE
        XQUANT_FUZZ_HEADER="fuzz/${header}.hpp" XQUANT_FUZZ_TARGETS=${header}_targets _GLIBCXX_ASSERTIONS
        DOCTEST_CONFIG_DISABLE DOCTEST_CONFIG_EVALUATE_ASSERTS_EVEN_WHEN_DISABLED DOCTEST_CONFIG_ASSERTS_RETURN_VALUES)
    target_compile_options(fuzz_${header} PRIVATE ${sanitizers})
    target_link_options(fuzz_${header} PRIVATE ${sanitizers})
    target_link_libraries(fuzz_${header} PRIVATE xquant::xquant doctest::doctest nlohmann_json::nlohmann_json ZLIB::ZLIB)
    foreach(target IN LISTS ${header}_targets)
        add_test(NAME fuzz_${target} COMMAND fuzz_${header} --target=${target} corpus/${target}
                 -artifact_prefix=${target}- -max_len=4096 -malloc_limit_mb=100 -max_total_time=${XQUANT_FUZZ_SECONDS})
        set_tests_properties(fuzz_${target} PROPERTIES LABELS fuzz)
    endforeach()
endforeach()
