// Takes a plan's tensors to a writer in the order that it wants: copied, decoded or compressed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "xquant/host/error.hpp"
#include "xquant/io/checkpoints/numbers.hpp"
#include "xquant/io/checkpoints/tensor_values.hpp"
#include "xquant/io/checkpoints/worker_group.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"

namespace xq::detail {

// A compressed tensor is decoded to the type that `as` has, unless `as` is compressed too; any other is copied.
inline error copy_or_decode(const checkpoint_reader& in, std::size_t tensor, const tensor_info& as,
                            checkpoint_writer& out, worker_group& workers) {
    tensor_values from{in};
    XQUANT_TRY(as.encoding ? error{} : from.select(tensor));
    constexpr std::uint64_t piece_bytes = piece_elements * (sizeof(float) + sizeof(double));
    const error failure =
        workers.for_each(piece_count(as.elements()), piece_bytes, [&](std::size_t i, scratch& memory) {
            const element_run at = piece_at(i, as.elements());
            const auto read = as.encoding ? read_numbers(in, tensor, at, memory.bytes) : from.read(at, memory.bytes);
            if (!read.ok()) return read.status();
            const numbers& values = read.value();
            const byte_span bytes =
                values.type == as.type ? values.bytes : convert(values.as<float>(), as.type, memory.other_bytes);
            workers.advance(at.size);
            return out.write(as.type.bytes_of(at.first), bytes);
        });
    return failure.ok() ? out.keep(tensor, as) : failure;
}

// Writes every tensor, ends the file and gives its size. `compress` gets those to which the plan gives a new encoding,
// and either writes one or takes its encoding out of the plan.
inline result<std::uint64_t, error> write_tensors(const checkpoint_reader& in, const checkpoint& plan,
                                                  checkpoint_writer& out, worker_group& workers,
                                                  const std::function<error(std::size_t)>& compress = {}) {
    std::vector<std::pair<int, std::size_t>> widest_first;
    for (std::size_t i = 0; i < plan.tensors.size(); ++i) {
        const tensor_info& tensor = plan.tensors[i];
        if (tensor.encoding && !in.contents().tensors[i].encoding) {
            XQUANT_TRY(compress(i));
            if (tensor.encoding) continue;
        }
        if (!tensor.encoding && !out.keeps_order()) {
            widest_first.emplace_back(-static_cast<int>(tensor.type.bits), i);
        } else {
            XQUANT_TRY(copy_or_decode(in, i, tensor, out, workers));
        }
    }
    std::ranges::sort(widest_first);
    for (const auto& [width, i] : widest_first) {
        XQUANT_TRY(copy_or_decode(in, i, plan.tensors[i], out, workers));
    }
    return out.finish();
}

}  // namespace xq::detail
