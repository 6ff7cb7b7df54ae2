// How far one tensor's values lie from another's of the same shape.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "xquant/host/error.hpp"
#include "xquant/host/error_meter.hpp"
#include "xquant/io/checkpoints/numbers.hpp"
#include "xquant/io/checkpoints/tensor_values.hpp"
#include "xquant/io/checkpoints/worker_group.hpp"

namespace xq {

struct difference {
    error_meter loss;                         // over the places where both values are finite
    std::uint64_t non_finite_mismatches = 0;  // the other places, unless both hold NaN or the same infinity
    bool equal = true;

    void merge(const difference& other) {
        loss.merge(other.loss);
        non_finite_mismatches += other.non_finite_mismatches;
        equal = equal && other.equal;
    }
};

namespace detail {

// Takes any numbers, NaN and infinity among them.
inline difference difference_as_doubles(const numbers& a, const numbers& b, buffer<double>& spare) {
    const auto both = spare.take(2 * a.size());
    const auto x = both.first(a.size());
    const auto y = both.last(a.size());
    widener_of(a.type)(a, x);
    widener_of(b.type)(b, y);
    difference found;
    std::size_t finite = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
        const bool same = x[i] == y[i] || (std::isnan(x[i]) && std::isnan(y[i]));
        found.equal = found.equal && same;
        if (std::isfinite(x[i]) && std::isfinite(y[i])) {
            x[finite] = x[i];
            y[finite++] = y[i];
        } else if (!same) {
            ++found.non_finite_mismatches;
        }
    }
    // Finite values of one length cannot fail.
    static_cast<void>(found.loss.add(x.first(finite), y.first(finite)));
    return found;
}

// The types are the same, or both can be widened.
inline difference difference_of(const numbers& a, const numbers& b, scratch& memory) {
    const auto same_bytes = [&] { return std::memcmp(a.bytes.data(), b.bytes.data(), a.bytes.size()) == 0; };
    difference found;
    if (widener_of(a.type) == nullptr) {
        found.equal = same_bytes();
        return found;
    }
    if (fits_float(a.type) && fits_float(b.type)) {
        const auto room = memory.floats.take(2 * a.size());
        if (found.loss.add(as_floats(a, room.first(a.size())), as_floats(b, room.last(a.size()))).ok()) {
            found.equal = found.loss.largest() == 0;
            return found;
        }
    }
    found = difference_as_doubles(a, b, memory.doubles);
    if (a.type == b.type && !is_float(a.type)) found.equal = same_bytes();  // a double drops an int64's low bits
    return found;
}

inline result<difference, error> compare_tensor(const tensor_values& a, const tensor_values& b, worker_group& workers) {
    const std::uint64_t elements = a.info().elements();
    std::vector<difference> pieces(piece_count(elements));
    error failure =
        workers.for_each(pieces.size(), 4 * piece_elements * sizeof(double), [&](std::size_t i, scratch& memory) {
            const element_run at = piece_at(i, elements);
            const auto x = a.read(at, memory.bytes);
            if (!x.ok()) return x.status();
            const auto y = b.read(at, memory.other_bytes);
            if (!y.ok()) return y.status();
            pieces[i] = difference_of(x.value(), y.value(), memory);
            workers.advance(at.size);
            return error{};
        });
    if (!failure.ok()) return failure;
    difference whole;
    for (const difference& found : pieces) whole.merge(found);
    return whole;
}

}  // namespace detail
}  // namespace xq
