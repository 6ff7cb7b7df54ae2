// NAME_self_test.cpp: one input in flash, and what the host's own operators make of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "xquant/codegen/integer_model.hpp"
#include "xquant/codegen/source_file.hpp"

namespace xq::detail::firmware {

// Codes from all of their type's range, the same on every host.
inline std::vector<tensor> seeded_inputs(const integer_model& model) {
    std::vector<tensor> inputs;
    std::uint64_t count = 0;
    for (const firmware_port& port : model.inputs) {
        for (std::byte& each :
             inputs.emplace_back(tensor::allocate(element_for(port.type), port.shape)).writable_bytes())
            each = static_cast<std::byte>(draw::key_of(count++));
    }
    return inputs;
}

inline tensor to_common_scale(const tensor& codes, const firmware_port& port) {
    if (port.scales.size() == 1) return codes;
    tensor rescaled = codes.borrowed().owned();
    const auto rescale = [&]<class... Code>(Code... /*types*/) {
        const auto rescale_as = [&]<class T>(T /*type*/) {
            if (codes.type() != element_type_of<T>) return;
            emitted::unify_scales<T>({rescaled.writable<T>().data(), codes.size()}, port.zero_point,
                                     get_multipliers(port), port.scale_run);
        };
        (rescale_as(Code{}), ...);
    };
    rescale(std::int8_t{}, std::uint8_t{}, std::int16_t{}, std::uint16_t{}, std::int32_t{});
    return rescaled;
}

// The outputs go to their places in the arena, so the test needs no other memory.
inline result<std::string, error> self_test_text(const interface& net, const integer_model& model,
                                                 const std::vector<tensor>& inputs, const job_options& job) {
    auto host = session::open(model.g, job);
    if (!host.ok()) return host.status();
    XQUANT_TRY(host.value().run(inputs));

    std::string arrays;
    std::string places;
    std::string arguments;
    std::string checks;
    for (std::size_t i = 0; i < net.ports.size(); ++i) {
        const named_port& port = net.ports[i];
        const tensor codes =
            port.is_input ? inputs[i] : to_common_scale(host.value().outputs()[i - inputs.size()], port);
        const std::string array = net.name + "_test_" + port.parameter;
        arrays += "static const " + port.type_name + " " + array + "[] = " + codes_text(codes) + ";\n";
        arguments += (port.is_input ? array : port.parameter + "_codes") + ", ";
        if (port.is_input) continue;
        places += staging_text(port);
        checks += each_element(port) + "if (" + port.parameter + "_codes[i] != " + array + "[i]) return 1;\n";
    }
    return banner + ("#include \"" + net.name) + ".h\"\n\n#include <cstddef>\n\n" + arrays + "\n" + net.self_test() +
           " {\n" + places + "    if (" + net.name + "_run(" + arguments + "arena) != 0) return 1;\n" + checks +
           "    return 0;\n}\n";
}

}  // namespace xq::detail::firmware
