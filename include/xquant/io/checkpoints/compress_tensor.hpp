// Compresses one tensor from a reader to a writer, and measures what that costs.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "xquant/host/error.hpp"
#include "xquant/host/error_meter.hpp"
#include "xquant/io/checkpoints/numbers.hpp"
#include "xquant/io/checkpoints/slabs.hpp"
#include "xquant/io/checkpoints/tensor_values.hpp"
#include "xquant/io/checkpoints/transpose_matrix.hpp"
#include "xquant/io/checkpoints/worker_group.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"
#include "xquant/xquant.hpp"

namespace xq::detail {

struct tensor_outcome {
    error_meter loss;
    error refusal;  // why these values cannot be compressed
};

class tensor_compressor {
public:
    tensor_compressor(const checkpoint_reader& in, std::size_t tensor, const tensor_encoding& encoding,
                      const checkpoint_writer& out, worker_group& workers)
        : in_{&in}, tensor_{tensor}, encoding_{&encoding}, out_{&out}, workers_{&workers} {}

    // Fails only if a file does.
    result<tensor_outcome, error> run() {
        XQUANT_TRY(encoding_->is_transposed ? load_transposed() : error{});
        const slabs cut{*encoding_};
        std::vector<tensor_outcome> outcomes(cut.size());
        const slab first = cut[0];
        const std::uint64_t slab_bytes = first.elements.size * sizeof(float) + first.layout.bytes() + measuring_bytes;
        error failure = workers_->for_each(cut.size(), slab_bytes, [&](std::size_t i, scratch& memory) {
            return compress_slab(cut[i], memory, outcomes[i]);
        });
        tensor_outcome whole;
        for (const tensor_outcome& outcome : outcomes) {
            if (!outcome.refusal.ok()) return outcome;
            whole.loss.merge(outcome.loss);
        }
        if (!failure.ok()) return failure;
        return whole;
    }

private:
    static constexpr std::uint64_t measuring_bytes = piece_elements * (sizeof(float) + sizeof(double));

    [[nodiscard]] bool is_double() const { return in_->contents().tensors[tensor_].type == dtypes::f64; }

    error load_transposed() {
        const tensor_info& tensor = in_->contents().tensors[tensor_];
        const auto output = transposed_storage_.take(static_cast<std::size_t>(tensor.uncompressed_bytes()));
        transposed_ = {tensor.type, output};
        buffer<std::byte> tile;
        const shape& view = encoding_->layout.shape;
        return transpose_matrix([&](element_run elements) { return read_numbers(*in_, tensor_, elements, tile); },
                                view[1], view[0], output);
    }

    // `elements` are in the order of the encoding's view.
    result<numbers, error> read_elements(element_run elements, buffer<std::byte>& spare) const {
        if (!encoding_->is_transposed) return read_numbers(*in_, tensor_, elements, spare);
        return transposed_.part(static_cast<std::size_t>(elements.first), elements.size);
    }

    error compress_slab(const slab& rows, scratch& memory, tensor_outcome& outcome) const {
        const auto x = is_double() ? read_narrowed(rows.elements, memory, outcome.refusal)
                                   : read_elements(rows.elements, memory.bytes);
        if (!x.ok()) return x.status();
        const auto bytes = memory.other_bytes.take(rows.layout.bytes());
        outcome.refusal = encode(x.value(), rows, bytes);
        if (!outcome.refusal.ok()) return outcome.refusal;
        for (const slab_section& section : rows.sections) {
            auto e = out_->write(section.offset_in_tensor, bytes.subspan(section.offset_in_slab, section.bytes));
            if (!e.ok()) return e;
        }
        return measure(x.value(), rows, bytes, outcome.loss);
    }

    result<numbers, error> read_narrowed(element_run elements, scratch& memory, error& refusal) const {
        const auto floats = memory.floats.take(elements.size);
        for (std::size_t done = 0; done < floats.size();) {
            const element_run next{elements.first + done, std::min(piece_elements, floats.size() - done)};
            const auto read = read_elements(next, memory.bytes);
            if (!read.ok()) return read.status();
            for (const double value : read.value().as<double>()) {
                if (std::isfinite(value) && std::abs(value) > double{FLT_MAX}) {
                    refusal = error{"a value is too large for float32 (element " +
                                    std::to_string(elements.first + done) + ")"};
                    return refusal;
                }
                floats[done++] = static_cast<float>(value);
            }
        }
        return numbers_of(floats);
    }

    error encode(const numbers& x, const slab& rows, std::span<std::byte> bytes) const {
        const auto encode_part = [&](part share) {
            return with_typed_span(x, [&](auto values) {
                return compress_into(encoding_->scheme, view{values, rows.layout.shape}, bytes, share);
            });
        };
        // Twice as many parts as threads, if each is worth a thread.
        const std::size_t parts = workers_->threads() == 1 ? 1
                                                           : std::clamp<std::size_t>(x.size() / piece_elements / 4, 1,
                                                                                     2 * workers_->threads());
        const error failure =
            workers_->for_each(parts, 0, [&](std::size_t i, scratch&) { return error{encode_part({i, parts})}; });
        if (failure.ok()) return {};
        // Which fault a part meets first depends on the number of parts; that of the whole does not.
        const status fault = encode_part({});
        return error{status{fault.code(), static_cast<std::size_t>(rows.elements.first) + fault.index()}};
    }

    error measure(const numbers& x, const slab& rows, byte_span bytes, error_meter& loss) const {
        const quantized_view<descriptor> codes{encoding_->scheme, bytes, rows.layout.shape};
        std::vector<error_meter> meters(piece_count(x.size()));
        error failure = workers_->for_each(meters.size(), measuring_bytes, [&](std::size_t i, scratch& memory) {
            const element_run at = piece_at(i, x.size());
            const auto first = static_cast<std::size_t>(at.first);
            const auto both = memory.floats.take(is_double() ? at.size : 2 * at.size);
            const auto y = both.first(at.size);
            if (const status s = decompress_range(codes, first, y); !s.ok()) return error{s};
            workers_->advance(at.size);
            if (is_double()) return measure_doubles({rows.elements.first + at.first, at.size}, y, memory, meters[i]);
            return error{meters[i].add(as_floats(x.part(first, at.size), both.last(at.size)), y)};
        });
        for (const error_meter& meter : meters) loss.merge(meter);
        return failure;
    }

    // Against the file's own values, so that what narrowing lost counts too.
    error measure_doubles(element_run elements, std::span<const float> y, scratch& memory, error_meter& meter) const {
        const auto x = read_elements(elements, memory.bytes);
        if (!x.ok()) return x.status();
        return error{meter.add(x.value().as<double>(), y)};
    }

    const checkpoint_reader* in_;
    std::size_t tensor_;
    const tensor_encoding* encoding_;
    const checkpoint_writer* out_;
    worker_group* workers_;
    buffer<std::byte> transposed_storage_;
    numbers transposed_;
};

}  // namespace xq::detail
