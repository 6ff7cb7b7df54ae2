// PaddleSlim's quant_embedding. Before: lookup(table, ids). After: decode(lookup(codes, ids)), so that only the rows
// that are read are decoded. docs/embeddings.md has the two codings.
//
// A table that one chosen node reads is coded once, and every lookup of it then reads the codes. An embedding bag is
// split first, so that it pools decoded values.
#pragma once

#include <algorithm>
#include <array>
#include <cfloat>
#include <cstdint>
#include <string>
#include <vector>

#include "xquant/codec/embedding.hpp"
#include "xquant/codec/log_coding.hpp"
#include "xquant/graph/pass.hpp"
#include "xquant/ops/arithmetic.hpp"
#include "xquant/ops/cast.hpp"
#include "xquant/ops/quantized/quantize_linear.hpp"
#include "xquant/passes/patterns/layer_choice.hpp"
#include "xquant/passes/patterns/lookups.hpp"

namespace xq {

enum class table_coding : std::uint8_t { abs_max, log };

struct compress_embeddings {
    static constexpr auto name = "compress_embeddings";

    table_coding coding = table_coding::abs_max;
    int bits = 8;                          // or 16, for abs_max
    float threshold = FLT_MAX;             // where abs_max clips
    std::vector<std::string> tables{};     // globs; none for every table
    std::vector<std::string> operators{};  // names, such as "Gather"; none for every kind of lookup
    std::vector<std::string> skip{};

    error run(rewriter& edit) const {
        if (coding > table_coding::log) return error{"the coding is unknown"};
        if (bits != 8 && (bits != 16 || coding == table_coding::log))
            return error{"bits must be 8, or 16 for abs_max, and is " + std::to_string(bits)};
        if (!(threshold > 0 && threshold <= FLT_MAX)) return error{"the threshold must be positive and finite"};
        for (const std::string& kind : operators) {
            if (kind != ops::gather::name && kind != ops::embedding::name && kind != ops::embedding_bag::name)
                return error{detail::in_quotes(kind) + " is no lookup"};
        }
        edit.for_each_node([&](node_id node) {
            if (is_chosen(edit.graph(), node)) compress(edit, edit.graph().input(node));
        });
        return {};
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }

private:
    struct coded_table {
        value_id codes;
        value_id key;  // the threshold, or the value of each code
    };

    [[nodiscard]] bool reads_rows(const any_graph& g, node_id node) const {
        return (detail::is_lookup(g, node) || g.is<ops::embedding_bag>(node)) &&
               detail::skipped_by(g, node, skip) == nullptr;
    }

    [[nodiscard]] bool is_chosen(const any_graph& g, node_id node) const {
        const tensor& table = g.values(g.input(node));
        if (table.type() != element_type::float32 || table.shape().rank() < 2 || !reads_rows(g, node)) return false;
        const auto is_table = [&](const std::string& glob) { return detail::matches(glob, g.name(g.input(node))); };
        return (tables.empty() || std::any_of(tables.begin(), tables.end(), is_table)) &&
               detail::is_selected(g, node, operators);
    }

    void compress(rewriter& edit, value_id table) const {
        any_graph& g = edit.graph();
        const coded_table coded = coding == table_coding::log ? code_by_log(edit, table) : code_by_abs_max(edit, table);
        for (const use each : g.uses(table)) {
            if (each.input != 0 || !reads_rows(g, each.node)) continue;
            node_id lookup = each.node;
            if (const auto* bag = g.as<ops::embedding_bag>(lookup)) {
                edit.before(lookup);
                const value_id pooled = bag->split(g, std::vector(g.inputs(lookup).begin(), g.inputs(lookup).end()));
                edit.replace(lookup, pooled);
                lookup = g.producer(g.input(g.producer(pooled)));
            }
            edit.before(lookup);
            edit.replace(lookup, decode(g, detail::look_up_in(g, lookup, coded.codes), coded.key));
        }
    }

    coded_table code_by_abs_max(rewriter& edit, value_id table) const {
        const tensor values = edit.graph().values(table);
        const std::string label = edit.graph().name(table);
        const element_type type = bits == 8 ? element_type::int8 : element_type::int16;
        const std::size_t code_bytes = detail::bytes_of(type, values.shape());
        std::vector<std::byte> bytes(code_bytes + sizeof(float));
        const auto clipped = compress_embedding_into(bits, values.values<float>(), bytes, threshold);
        edit.fail(detail::about_tensor(label, error{clipped.status()}));
        if (!clipped.ok()) return {};
        if (clipped.value() != 0)
            edit.note("clipped " + std::to_string(clipped.value()) + " of the values of " + detail::in_quotes(label));
        // A table of zeros has the threshold 0, which is no scale.
        const float largest = std::max(detail::float_of(detail::word_at(bytes.data() + code_bytes, 0)), FLT_MIN);
        return {edit.constant(label + ".codes", tensor{type, values.shape(), {bytes.data(), code_bytes}}),
                edit.constant(label + ".threshold", tensor::scalar(largest))};
    }

    static coded_table code_by_log(rewriter& edit, value_id table) {
        const tensor values = edit.graph().values(table);
        const std::string label = edit.graph().name(table);
        const tensor codes = tensor::allocate(element_type::int8, values.shape());
        std::array<float, 256> meanings{};  // A negative code counts from the end, as Gather's indices do.
        const auto used =
            compress_log(values.values<float>(), codes.writable<std::int8_t>(), std::span{meanings}.first<128>());
        edit.fail(detail::about_tensor(label, error{used.status()}));
        for (std::size_t i = 0; i < 128; ++i) meanings[128 + i] = -meanings[i];
        return {edit.constant(label + ".codes", codes), edit.constant(label + ".dictionary", meanings)};
    }

    // Paddle's order, code * threshold / highest code, keeps its bits.
    value_id decode(any_graph& g, value_id codes, value_id key) const {
        if (coding == table_coding::log)
            return g.apply(ops::gather{}, key, g.apply(ops::cast{.to = element_type::int32}, codes));
        const value_id highest = g.constant("highest_code", tensor::scalar(bits == 8 ? 127.0F : 32767.0F));
        return g.apply(ops::div{}, g.apply(ops::dequantize_linear{}, codes, key), highest);
    }
};

}  // namespace xq
