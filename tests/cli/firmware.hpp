// Emits models, builds them with the host's compiler as one program, and compares it with `xquant run`.
#pragma once

#include <nlohmann/json.hpp>

#include <cstdlib>
#include <string>
#include <vector>

#include "cli/models.hpp"
#include "support/values.hpp"

namespace program {

class firmware_bench : public files::folder {
public:
    // Gives the report. Ports of codes must have no scale, so that their floats are the codes.
    nlohmann::json add(const std::string& name, const xq::any_graph& g) {
        save(*this / (name + ".onnx"), g);
        const auto report = nlohmann::json::parse(
            output_of(*this, {"emit", name + ".onnx", ".", "--name", name, "--self-test", "--json"}));
        std::vector<std::string> call{"run", name + ".onnx", "--output", name};
        std::string arguments;
        for (std::size_t i = 0; i < g.inputs().size(); ++i) {
            const std::string file = name + "_in" + std::to_string(i);
            const xq::tensor values = sample(g.element(g.inputs()[i]), shape_of(report["inputs"][i]));
            save(*this / (file + ".npy"), values);
            write(file, files::bytes_of(floats_of(values)));
            call.insert(call.end(), {"--input", g.name(g.inputs()[i]) + "=" + file + ".npy"});
            arguments += "load(\"" + file + "\", " + std::to_string(values.size()) + "), ";
        }
        output_of(*this, call);

        std::string saving;
        calls_ += "{\n";
        for (std::size_t i = 0; i < g.outputs().size(); ++i) {
            const std::string y = "y" + std::to_string(i);
            const floats values = floats_of(load(*this / name / ("output_" + std::to_string(i) + ".npy")));
            wanted_.emplace_back(name + "_y" + std::to_string(i), files::bytes_of(values));
            calls_ += "static float " + y + "[" + std::to_string(values.size()) + "];\n";
            arguments += y + ", ";
            saving += "STORE(\"" + wanted_.back().first + "\", " + y + ");\n";
        }
        const std::string bytes = report["arena_bytes"].dump();
        calls_ += name + "_run_float(" + arguments + "fresh_arena(" + bytes + "));\n" + saving + "check_guards(" +
                  bytes + ");\nif (" + name + "_self_test(fresh_arena(" + bytes + ")) != 0) return 2;\n}\n";
        include(name);
        return report;
    }

    // Source that an earlier release wrote. Its self-test holds that release's outputs.
    void add_stored(const std::string& name) {
        calls_ += "if (" + name + "_self_test(fresh_arena(1 << 15)) != 0) return 6;\n";
        include(XQUANT_TESTS_DIR "/cli/stored/" + name);
    }

    void check() const {
        write("all.cpp", sources_);
        write("main.c", headers_ + support + "int main(void) {\n" + calls_ + "return 0;\n}\n");
        const std::string compile = "'" XQUANT_COMPILER "' -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror ";
        const std::string script =
            "cd '" + (*this / ".").string() + "' && " + compile + "-x c -std=c99 -c main.c && " + compile +
            "-std=c++20 -DXQUANT_NO_SIMD -I'" XQUANT_TESTS_DIR "/../include' all.cpp main.o -o firmware && ./firmware";
        REQUIRE(std::system(script.c_str()) == 0);  // NOLINT(bugprone-command-processor, concurrency-mt-unsafe)
        for (const auto& wanted : wanted_) {
            INFO(wanted.first);
            CHECK((files::read(*this / wanted.first) == wanted.second));
        }
    }

private:
    static constexpr const char* support = R"(
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static unsigned char memory[1 << 16] __attribute__((aligned(16)));
static void* fresh_arena(size_t bytes) {
    if (bytes + 128 > sizeof memory) exit(3);
    memset(memory, 0xA5, sizeof memory);
    return memory + 64;
}
static void check_guards(size_t bytes) {
    for (size_t i = 0; i < sizeof memory; ++i)
        if ((i < 64 || i >= 64 + bytes) && memory[i] != 0xA5) exit(4);
}
static const float* load(const char* name, size_t count) {
    float* values = malloc(count * sizeof(float));
    FILE* file = fopen(name, "rb");
    if (fread(values, sizeof(float), count, file) != count || fclose(file) != 0) exit(5);
    return values;
}
static void store(const char* name, const float* values, size_t bytes) {
    FILE* file = fopen(name, "wb");
    if (fwrite(values, 1, bytes, file) != bytes || fclose(file) != 0) exit(5);
}
#define STORE(name, values) store(name, values, sizeof values)
)";

    void include(const std::string& stem) {
        headers_ += "#include \"" + stem + ".h\"\n";
        sources_ += "#include \"" + stem + ".cpp\"\n#include \"" + stem + "_self_test.cpp\"\n";
    }

    static xq::shape shape_of(const nlohmann::json& port) {
        return xq::shape{port["shape"].get<std::vector<std::size_t>>()};
    }

    static floats floats_of(const xq::tensor& values) {
        floats all(values.size());
        for (std::size_t i = 0; i < all.size(); ++i) all[i] = xq::detail::element_as<float>(values, i);
        return all;
    }

    // Floats include NaN and infinities.
    xq::tensor sample(xq::element_type type, const xq::shape& extents) {
        xq::tensor made = xq::tensor::allocate(type, extents);
        for (std::byte& each : made.writable_bytes()) each = static_cast<std::byte>(rng_.below(256));
        if (type != xq::element_type::float32) return made;
        for (float& each : made.writable<float>())
            each = rng_.below(16) == 0 ? test::extreme(rng_) : rng_.next_normal();
        return made;
    }

    test::random_generator rng_{7};
    std::string headers_;
    std::string sources_;
    std::string calls_;
    std::vector<std::pair<std::string, std::string>> wanted_;  // files and their bytes
};

}  // namespace program
