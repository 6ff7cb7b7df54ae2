// What `emit_model` is asked for, and what it says of the firmware that it wrote.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "xquant/codegen/port.hpp"

namespace xq {

struct emit_options {
    std::string name = "net";  // of the files, and the start of all that they declare
    bool self_test = false;
    std::vector<std::string> test_inputs{};  // FILE or NAME=FILE, whose first sample the self-test holds; else seeded
};

struct emit_report {
    struct layer {
        std::string plan;  // its name in the source
        std::string name;  // the node's
        xq::shape shape;   // of its result
        std::size_t weight_bytes = 0;
        std::size_t arena_bytes = 0;  // of all the tensors that are alive while it runs
    };

    std::vector<std::filesystem::path> files;
    std::vector<firmware_port> inputs;
    std::vector<firmware_port> outputs;
    std::vector<layer> layers;
    std::size_t weight_bytes = 0;
    std::size_t arena_bytes = 0;
    std::size_t peak_bytes = 0;  // the largest of the layers' arena_bytes
};

}  // namespace xq
