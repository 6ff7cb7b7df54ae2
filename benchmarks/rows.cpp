#include "rows.hpp"

#include <algorithm>
#include <array>

namespace bench {
namespace {

using enum operation;

constexpr tile group_32{1, 32};
constexpr std::array granularities{per_tensor,   per_row,     per_column,   tile{1, 16},  group_32,
                                   tile{1, 128}, tile{32, 1}, tile{128, 1}, tile{32, 32}, tile{128, 128}};

class row_list {
public:
    // A job keeps the targets that it was first given.
    void add(const job& what, std::vector<target> targets) {
        if (std::ranges::find(rows, what, &row::what) != rows.end()) return;
        if (what.work == compress && what.format.granularity.rows == tile::whole) {
            targets.push_back({rival::two_pass_limit});  // no code is known before the last row has been read
        }
        rows.push_back({what, std::move(targets)});
    }

    std::vector<row> rows;
};

void add_named_formats(row_list& list) {
    using rival::ggml, rival::limit;
    const auto named = [](std::string_view text, int bits) { return scheme{bits, per_row, false, text}; };
    const auto add_blocks = [&](const scheme& format, double in_cache = 0, double from_memory = 0) {
        if (in_cache > 0) list.add({compress, format}, {{ggml, in_cache, from_memory}, {limit}});
        list.add({decompress, format}, {{ggml, 1.5, 1.1}, {limit}});
    };
    add_blocks(named("q4_0", 4), 10, 4.5);
    add_blocks(named("q8_0", 8), 2.5, 1.4);
    for (const scheme& format : {named("q4_k", 4), named("q5_k", 5), named("q6_k", 6)}) add_blocks(format, 8, 8);
    for (const char* text : {"q4_1", "iq4_nl", "mxfp4"}) add_blocks(named(text, 4));
    for (const char* text : {"q5_0", "q5_1"}) add_blocks(named(text, 5));

    for (const scheme& format :
         {named("fp8_e4m3,channel=0", 8), named("fp8_e5m2,channel=0", 8), named("nf4,group=64", 4)}) {
        list.add({compress, format}, {{limit, 0, 0.6}});
        list.add({decompress, format}, {{limit}});
    }
}

}  // namespace

std::string row::name() const {
    constexpr std::array operations{"min_max",    "histogram", "fake_quantize", "quantize",
                                    "dequantize", "compress",  "decompress"};
    constexpr std::array value_types{"", " f16", " bf16"};
    std::string text = operations.at(static_cast<std::size_t>(what.work));
    if (what.work != min_max && what.work != histogram) text.append(" ").append(what.format.text());
    return text + value_types.at(static_cast<std::size_t>(what.values));
}

std::vector<row> all_rows() {
    using rival::best_peer, rival::limit, rival::onnxruntime, rival::torch, rival::xnnpack;
    row_list list;

    for (const tile granularity : {per_tensor, per_row}) {
        const scheme int8{8, granularity};
        list.add({fake_quantize, int8}, {{onnxruntime, 4, 1.5}, {torch, 10, 10}, {limit, 0.8, 0.9}});
        list.add({quantize, int8}, {{onnxruntime, 2.8, 1.2}, {xnnpack}, {limit, 0, 0.8}});
        list.add({dequantize, int8}, {{best_peer, 1, 1}, {limit, 0.9, 0.9}});
    }
    list.add({min_max, {}}, {{best_peer}, {limit}});
    list.add({histogram, {}}, {{torch, 5, 5}, {limit}});
    list.add({compress, {4, group_32}}, {{limit, 0.3, 0.85}});
    list.add({decompress, {4, group_32}}, {{limit, 0.8, 0.85}});

    const auto add_codec = [&](const scheme& format, double from_memory, value_type values = value_type::f32) {
        list.add({compress, format, values}, {{limit, 0, from_memory}});
        list.add({decompress, format, values}, {{limit, 0, from_memory}});
        // Narrower codes are a byte each when unpacked, and so would repeat the rows of 8 bits.
        if (format.bits % 8 == 0) list.add({quantize, format, values}, {{limit, 0, from_memory}});
    };
    for (const int bits : {8, 4}) {
        for (const tile granularity : granularities) {
            for (const bool asymmetric : {false, true}) add_codec({bits, granularity, asymmetric}, 0.8);
        }
    }
    for (const int bits : {2, 3, 5, 6, 7, 12, 16}) {
        add_codec({bits, per_row}, 0.5);
        add_codec({bits, group_32, true}, 0.5);
    }
    for (const value_type values : {value_type::f16, value_type::bf16}) {
        list.add({min_max, {}, values}, {{limit}});
        add_codec({8, per_row}, 0, values);
        add_codec({4, group_32}, 0, values);
    }
    add_named_formats(list);
    return list.rows;
}

}  // namespace bench
