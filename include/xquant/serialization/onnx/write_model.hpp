// Writes a graph as a ModelProto, with what its own file carried.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>

#include "xquant/serialization/onnx/choose_opset.hpp"
#include "xquant/serialization/onnx/model_notes.hpp"
#include "xquant/serialization/onnx/write_graph.hpp"

namespace xq::detail::onnx {

inline constexpr std::uint64_t largest_message = std::numeric_limits<std::int32_t>::max();  // Protobuf's limit

inline wire_writer opset_message(std::string_view domain, std::int64_t version) {
    wire_writer out;
    out.text(opset_field::domain, domain);
    out.integer(opset_field::version, version);
    return out;
}

class model_writer {
public:
    explicit model_writer(const any_graph& g)
        : notes_{store_of(g)[root_block].notes.fields},
          was_{description_in(notes_)},
          file_opset_{was_.opsets.contains("") ? was_.opsets[""] : g.opset},
          chooser_{g, file_opset_} {}

    // Comes first.
    error prepare() {
        const any_graph& g = chooser_.graph();
        XQUANT_TRY(verify(g));
        bool all_named = !g.find("");
        for (const port& output : store_of(g)[root_block].ports) all_named = all_named && !output.name.empty();
        return all_named ? chooser_.choose() : error{"an input or an output has no name"};
    }

    // The message borrows the graph's constants, and those of this object.
    [[nodiscard]] wire_writer write(external_plan* external = nullptr) const {
        const std::int64_t opset = chooser_.opset();
        graph_writer writer{chooser_.graph(), opset, external};
        const wire_writer graph_fields =
            writer.write(root_block, parted_fields{notes_, model_field::graph}.inside, "main");

        std::int64_t ir_version = std::max(was_.ir_version, writer.ir_version);
        if (was_.ir_version == 0 || opset != file_opset_) ir_version = std::max(ir_version, ir_version_of(opset));
        std::map<std::string, std::int64_t> opsets = was_.opsets;
        opsets.erase("");
        if (!writer.domains.contains(own_domain)) opsets.erase(std::string{own_domain});
        for (const std::string& domain : writer.domains) opsets.emplace(domain, own_domain_version);

        wire_writer out;
        out.integer(model_field::ir_version, ir_version);
        out.message(model_field::graph, graph_fields);
        if (notes_.empty()) out.text(model_field::producer, "xquant");
        write_carried(out);
        for (const auto& [key, value] : chooser_.graph().annotations)
            out.message(model_field::metadata, entry_message(std::string{annotation_prefix} + key, value));
        for (const auto& [domain, version] : opsets) out.message(model_field::opset, opset_message(domain, version));
        // Last, so that a file which is cut between two fields lacks it.
        out.message(model_field::opset, opset_message("", opset));
        return out;
    }

private:
    void write_carried(wire_writer& out) const {
        wire_source source{notes_};
        for (wire_reader field{source, source.all()}; field.next();) {
            const std::uint32_t number = field.number();
            if (number == model_field::function && chooser_.opset() != file_opset_) {
                out.message(number, at_models_opset(field.message()));
            } else if (number != model_field::ir_version && number != model_field::opset &&
                       number != model_field::graph) {
                out.verbatim(field.verbatim());
            }
        }
    }

    [[nodiscard]] wire_writer at_models_opset(wire_reader function) const {
        wire_writer out;
        while (function.next()) {
            if (function.number() == function_field::opset && read_opset(function.message()).first.empty()) {
                out.message(function_field::opset, opset_message("", chooser_.opset()));
            } else {
                out.verbatim(function.verbatim());
            }
        }
        return out;
    }

    std::string_view notes_;
    onnx_description was_;
    std::int64_t file_opset_;
    opset_chooser chooser_;
};

}  // namespace xq::detail::onnx
