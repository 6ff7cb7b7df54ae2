# Live comparisons with other frameworks, under pytest. The default tests replay what record.py saved from them.

set(XQUANT_ORACLES_PYTHON "" CACHE FILEPATH "A Python that has the packages below; empty to download them")
set(python "${XQUANT_ORACLES_PYTHON}")
if(NOT python)
    # OpenVINO requires a NumPy below 2.6.
    xquant_conda_environment(oracles prefix
        PACKAGES python=3.13 pip llama.cpp=9222=cpu*
        PIP ai-edge-litert==2.5.1 bitsandbytes==0.51.0 gguf==0.19.0 ml_dtypes==0.7.0 numpy==2.5.5 onnx==1.24.0
            onnxruntime==1.32.0 onnxscript==0.7.2 openvino==2026.5.1 paddlepaddle==3.3.1 pytest==9.2.0
            safetensors==0.8.0 sentence-transformers==6.4.0 sentencepiece==0.2.3 timm==1.1.0 torch==2.16.0
            torchvision==0.29.2 transformers==5.27.1)
    set(python "${prefix}/bin/python")
    # Importing openvino sends a report. This file opts out for whoever runs that Python, under CTest or not.
    file(WRITE "${prefix}/lib/python3.13/site-packages/no_telemetry.pth"
         "import os; os.environ.update(OPENVINO_TELEMETRY_OPTOUT='1', HF_HUB_DISABLE_TELEMETRY='1')\n")
endif()

# One bridge has no vector code, and the other has the best that this processor runs.
foreach(bridge scalar_bridge vector_bridge)
    add_library(${bridge} MODULE bridge.cpp calibration_bridge.cpp)
    target_link_libraries(${bridge} PRIVATE xquant::xquant)
    set_target_properties(${bridge} PROPERTIES CXX_VISIBILITY_PRESET hidden)
endforeach()
target_compile_definitions(scalar_bridge PRIVATE XQUANT_NO_SIMD)
xquant_enable_dispatch(vector_bridge)

add_executable(training_bridge training_bridge.cpp)
target_compile_options(training_bridge PRIVATE -O0)  # Its loops are dispatched, and its models small.
target_link_libraries(training_bridge PRIVATE xquant::xquant ZLIB::ZLIB)
xquant_enable_dispatch(training_bridge KERNELS)

set(environment
    "XQUANT_TRAINING_BRIDGE=$<TARGET_FILE:training_bridge>"
    "XQUANT_BRIDGES=$<TARGET_FILE:scalar_bridge>:$<TARGET_FILE:vector_bridge>"
    "XQUANT_PROGRAM=$<TARGET_FILE:xquant_program>"
    "XQUANT_MODELS=${XQUANT_DOWNLOADS}/models"
    PYTHONDONTWRITEBYTECODE=1 OPENVINO_TELEMETRY_OPTOUT=1 HF_HUB_DISABLE_TELEMETRY=1)
if(XQUANT_ONNX_CASES)
    list(APPEND environment "XQUANT_ONNX_CASES=${XQUANT_ONNX_CASES}")
endif()
file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script IN LISTS scripts)
    string(REGEX REPLACE ".*/test_(.*)\\.py" "oracle_\\1" name "${script}")
    add_test(NAME ${name} COMMAND "${python}" -m pytest -q -p no:cacheprovider "${script}")
    set_tests_properties(${name} PROPERTIES LABELS oracle ENVIRONMENT "${environment}")
endforeach()

# The model benchmark lives here, as it needs this Python.
add_custom_target(run_model_benchmark USES_TERMINAL VERBATIM
    COMMAND "${python}" -B "${PROJECT_SOURCE_DIR}/benchmarks/models/run.py" $<TARGET_FILE:xquant_program>
            --compiler "${CMAKE_CXX_COMPILER}" --xsimd "$<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>")
add_dependencies(run_model_benchmark xquant_program)

add_custom_target(record_oracles USES_TERMINAL
    COMMAND "${CMAKE_COMMAND}" -E env OPENVINO_TELEMETRY_OPTOUT=1 "${python}" -B "${CMAKE_CURRENT_SOURCE_DIR}/record.py"
    COMMAND "${CMAKE_COMMAND}" -E env OPENVINO_TELEMETRY_OPTOUT=1 "${python}" -B
            "${CMAKE_CURRENT_SOURCE_DIR}/record_ggml.py")

if(NOT XQUANT_ORACLES_PYTHON)
    include("${PROJECT_SOURCE_DIR}/benchmarks/debian.cmake")
    unpack_debian_packages(gemmlowp debian_prefix UNLESS_HEADER gemmlowp/public/gemmlowp.h PACKAGES libgemmlowp-dev)
endif()
find_path(gemmlowp_headers gemmlowp/public/gemmlowp.h HINTS ${debian_prefix} PATH_SUFFIXES include NO_CACHE)
if(gemmlowp_headers)
    add_test(NAME oracle_gemmlowp COMMAND gemmlowp_oracle)
    find_package(Threads REQUIRED)
    add_executable(gemmlowp_oracle gemmlowp.cpp)
    target_include_directories(gemmlowp_oracle SYSTEM PRIVATE "${gemmlowp_headers}")
    target_compile_definitions(gemmlowp_oracle PRIVATE GEMMLOWP_ALLOW_SLOW_SCALAR_FALLBACK)
    target_link_libraries(gemmlowp_oracle PRIVATE xquant::xquant Threads::Threads)
    xquant_enable_dispatch(gemmlowp_oracle KERNELS)
    add_custom_command(TARGET record_oracles POST_BUILD
        COMMAND gemmlowp_oracle "${CMAKE_CURRENT_SOURCE_DIR}/recorded/fixed_point/gemmlowp.txt")
else()
    add_skipped_test(oracle_gemmlowp "it needs libgemmlowp-dev")
endif()
set_tests_properties(oracle_gemmlowp PROPERTIES LABELS oracle)
