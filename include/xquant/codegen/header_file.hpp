// NAME.h, for C99 and C++, and the names that it declares.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "xquant/codegen/port.hpp"
#include "xquant/codegen/source_text.hpp"

namespace xq::detail::firmware {

inline constexpr const char* banner = "// Written by `xquant emit`. Change the model rather than this file.\n";

struct named_port : firmware_port {
    bool is_input = false;
    std::string parameter;  // input, or input0 and so on if there are several
    std::string type_name;  // net_input_t
    std::string macro;      // NET_INPUT
};

struct interface {
    interface(const std::string& model, const std::vector<firmware_port>& inputs,
              const std::vector<firmware_port>& outputs)
        : name{model}, macro{upper_case(model)}, input_count{inputs.size()} {
        for (const auto* side : {&inputs, &outputs}) {
            for (std::size_t i = 0; i < side->size(); ++i) {
                const std::string parameter =
                    (side == &inputs ? "input" : "output") + (side->size() == 1 ? "" : std::to_string(i));
                ports.push_back({(*side)[i], side == &inputs, parameter, name + "_" + parameter + "_t",
                                 macro + "_" + upper_case(parameter)});
            }
        }
    }

    std::string name;
    std::string macro;
    std::size_t input_count;
    std::vector<named_port> ports;  // the inputs first

    [[nodiscard]] std::string run_on_codes() const { return "int " + name + "_run" + parameters(false); }
    [[nodiscard]] std::string run_on_floats() const { return "void " + name + "_run_float" + parameters(true); }
    [[nodiscard]] std::string self_test() const { return "int " + name + "_self_test(void* arena)"; }

private:
    [[nodiscard]] std::string parameters(bool floats) const {
        std::string text = "(";
        for (const named_port& port : ports)
            text +=
                (port.is_input ? "const " : "") + (floats ? "float" : port.type_name) + "* " + port.parameter + ", ";
        return text + "void* arena)";
    }
};

inline std::string definition(const std::string& macro, const std::string& value, const std::string& comment = {}) {
    const std::string whole = value.starts_with('-') ? "(" + value + ")" : value;
    return "#define " + macro + " " + whole + (comment.empty() ? "" : "  // " + comment) + "\n";
}

inline std::string port_text(const named_port& port) {
    const std::string& macro = port.macro;
    std::string text = "\n// " + comment_name(port.name) + ": a value is (code - ZERO_POINT) * SCALE.\n";
    text += "typedef " + c_type(port.type) + " " + port.type_name + ";\n";
    text += definition(macro + "_SIZE", std::to_string(port.shape.size()), "elements");
    text += definition(macro + "_RANK", std::to_string(port.shape.rank()));
    text += definition(macro + "_SHAPE", literal(port.shape.rank() == 0 ? shape{1} : port.shape));
    text += definition(macro + "_ZERO_POINT", std::to_string(port.zero_point));
    text += definition(macro + "_SCALE", literal(get_common_scale(port)));
    return text + definition(macro + "_OFFSET", std::to_string(port.offset), "bytes into the arena");
}

inline std::string header_text(const interface& net, std::size_t arena_bytes, std::size_t weight_bytes,
                               bool has_self_test) {
    const std::string guard = "XQUANT_EMITTED_" + net.macro + "_H";
    std::string text = banner + ("#ifndef " + guard) + "\n#define " + guard + "\n\n#include <stdint.h>\n\n";
    text +=
        "// The arena is yours, and is aligned to 16 bytes. There is no other state, and it keeps nothing between "
        "runs.\n";
    text += definition(net.macro + "_ARENA_BYTES", std::to_string(arena_bytes));
    text += definition(net.macro + "_WEIGHT_BYTES", std::to_string(weight_bytes), "constant");
    text += definition(net.macro + "_INPUT_COUNT", std::to_string(net.input_count));
    text += definition(net.macro + "_OUTPUT_COUNT", std::to_string(net.ports.size() - net.input_count));
    for (const named_port& port : net.ports) text += port_text(port);
    text +=
        "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
        "// From codes to codes, with no floating point. Each buffer lies outside the arena and apart from the others, "
        "or\n"
        "// at its own OFFSET, where a run overwrites an input. Gives 0, or 1 if a layer found an overlap or "
        "misalignment.\n" +
        net.run_on_codes() + ";\n\n// The same on real values. Defining " + net.macro + "_NO_FLOAT leaves it out of " +
        net.name + ".cpp.\n" + net.run_on_floats() + ";\n";
    if (has_self_test)
        text += "\n// Runs one stored input. Gives 0 if each output is the host's, bit for bit.\n" + net.self_test() +
                ";\n";
    return text + "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n";
}

}  // namespace xq::detail::firmware
