// NAME.cpp: the arrays, a constexpr plan for each layer, and the two functions that run them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <format>
#include <string>
#include <vector>

#include "xquant/codegen/buffers.hpp"
#include "xquant/codegen/header_file.hpp"
#include "xquant/kernels/emitted.hpp"
#include "xquant/passes/patterns/layer_choice.hpp"

namespace xq::detail::firmware {

// A pointer to the port's own place in the arena.
inline std::string staging_text(const named_port& port) {
    return "    auto* const " + port.parameter + "_codes = reinterpret_cast<" + port.type_name +
           "*>(static_cast<unsigned char*>(arena) + " + port.macro + "_OFFSET);\n";
}

inline std::string each_element(const named_port& port) {
    return "    for (std::size_t i = 0; i < " + port.macro + "_SIZE; ++i)\n        ";
}

class source_file {
public:
    source_file(const interface& net, const program& code, const buffer_plan& memory)
        : net_{&net}, code_{&code}, memory_{&memory} {
        for (const value_id input : code.g->inputs()) port_buffers_.push_back(&memory.buffer_of(input));
        for (const value_id output : code.outputs) port_buffers_.push_back(&memory.buffer_of(output));
    }

    // The namespace has a name, so that several models can be compiled as one unit.
    [[nodiscard]] std::string text() const {
        const std::string space = net_->name + "_layers";
        std::string text = banner + ("#include \"" + net_->name) + ".h\"\n\n#include <xquant/freestanding.hpp>\n\n";
        text += "static_assert(xq::emitted::version >= " + std::to_string(emitted::version) +
                ", \"xquant: " + net_->name +
                ".cpp needs the headers of the release that wrote it, or later ones\");\n\n";
        text += "namespace " + space + " {\nnamespace {\n\n";
        text += "#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n";
        text += code_->arrays;
        text += "#pragma GCC diagnostic pop\n\nusing enum xq::integer_type;\n\n" + plans() + "\n";
        text +=
            "[[gnu::always_inline]] inline std::span<std::byte> at(const void* base, std::size_t offset, "
            "std::size_t size) {\n    return {static_cast<std::byte*>(const_cast<void*>(base)) + offset, size};\n}\n\n";
        text += run_on_codes() + "\n}  // namespace\n}  // namespace " + space + "\n\n";
        text += net_->run_on_codes() + " {\n    if (!" + space + "::run(" + arguments("") + ")) return 1;\n";
        for (const named_port& port : net_->ports) text += make_rescaling_text(port);
        text += "    return 0;\n}\n\n";
        text += "#ifndef " + net_->macro + "_NO_FLOAT\n" + run_on_floats(space) + "#endif\n";
        return text;
    }

private:
    [[nodiscard]] std::string plans() const {
        std::string text;
        for (const step& each : code_->steps) {
            text += "constexpr auto " + each.name + " = xq::" + each.function + "(" + join(each.arguments, ", ") +
                    ").value();\n";
        }
        return text;
    }

    [[nodiscard]] std::string buffer_text(value_id value) const {
        if (code_->g->is_constant(value)) return code_->name_of(value);
        const lifetime& buffer = memory_->buffer_of(value);
        std::string place = "arena, " + std::to_string(buffer.offset);
        for (std::size_t i = 0; i < port_buffers_.size(); ++i) {
            if (port_buffers_[i] == &buffer) place = net_->ports[i].parameter + ", 0";
        }
        return "at(" + place + ", " + std::to_string(buffer.bytes) + ")";
    }

    [[nodiscard]] std::string arguments(const std::string& suffix) const {
        std::string text;
        for (const named_port& port : net_->ports) text += port.parameter + suffix + ", ";
        return text + "arena";
    }

    [[nodiscard]] std::string run_on_codes() const {
        std::string text = "bool run(";
        for (const named_port& port : net_->ports)
            text += (port.is_input ? "[[maybe_unused]] const void* " : "void* ") + port.parameter + ", ";
        text += "[[maybe_unused]] void* arena) {\n";
        for (const step& each : code_->steps) {
            text += "    if (!xq::run_static<" + each.name + ">(";
            for (const value_id read : each.reads) text += buffer_text(read) + ", ";
            text += buffer_text(each.writes) + ").ok()) return false;  // " +
                    comment_name(layer_name(*code_->g, each.node)) + "\n";
        }
        return text + "    return true;\n}\n";
    }

    static std::string encoding(const named_port& port) {
        const std::string format = (integer::lowest_of(port.type) < 0 ? "ints<" : "uints<") +
                                   std::to_string(8 * integer::bytes_of(port.type)) + ">";
        return each_element(port) + port.parameter +
               "_codes[i] = xq::quantize<xq::scheme<xq::asymmetric, xq::" + format +
               ", xq::per_tensor>>(\n            " + port.parameter + "[i], {" + port.macro + "_SCALE, " + port.macro +
               "_ZERO_POINT});\n";
    }

    static std::string decoding(const named_port& port) {
        const std::string& macro = port.macro;
        const std::string loop = each_element(port) + port.parameter + "[i] = static_cast<float>(" + port.parameter +
                                 "_codes[i] - " + macro + "_ZERO_POINT) * ";
        if (port.scales.size() == 1) return loop + macro + "_SCALE;\n";
        list_text scales;
        for (const float scale : port.scales) scales.add(literal(scale));
        return std::format("    static constexpr float {0}_scales[] = {1};\n{2}{0}_scales[i / {3} % {4}];\n",
                           port.parameter, scales.text(), loop, port.scale_run, port.scales.size());
    }

    // The float interface decodes each channel with its own scale instead, which is exact.
    static std::string make_rescaling_text(const named_port& port) {
        if (port.scales.size() == 1) return {};
        list_text multipliers;
        for (const std::int32_t multiplier : get_multipliers(port)) multipliers.add(std::to_string(multiplier));
        return std::format(
            "    static constexpr std::int32_t {0}_multipliers[] = {1};\n"
            "    xq::emitted::unify_scales<{2}>({{{0}, {3}_SIZE}}, {3}_ZERO_POINT, {0}_multipliers, {4});\n",
            port.parameter, multipliers.text(), port.type_name, port.macro, port.scale_run);
    }

    [[nodiscard]] std::string run_on_floats(const std::string& space) const {
        std::string text = net_->run_on_floats() + " {\n";
        for (const named_port& port : net_->ports) text += staging_text(port);
        for (const named_port& port : net_->ports) text += port.is_input ? encoding(port) : "";
        text += "    " + space + "::run(" + arguments("_codes") + ");\n";
        for (const named_port& port : net_->ports) text += port.is_input ? "" : decoding(port);
        return text + "}\n";
    }

    const interface* net_;
    const program* code_;
    const buffer_plan* memory_;
    std::vector<const lifetime*> port_buffers_;
};

}  // namespace xq::detail::firmware
