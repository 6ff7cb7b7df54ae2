// Tensors from NumPy's .npy and .npz files, and to .npy, whole or a few rows at a time. Needs zlib.
#pragma once

#include "xquant/graph/require_cpp23.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "xquant/graph/tensor.hpp"
#include "xquant/host/error.hpp"
#include "xquant/platform/output_file.hpp"
#include "xquant/serialization/checkpoint/booleans.hpp"
#include "xquant/serialization/numpy/stored_array.hpp"

namespace xq {
namespace detail {

// In the order of element_type.
inline constexpr auto numpy_codes = std::to_array<std::string_view>(
    {"", "f4", "u1", "i1", "u2", "i2", "i4", "i8", "", "b1", "f2", "f8", "u4", "u8", "c8"});

inline element_type element_type_in(const dtype& type) {
    for (std::size_t number = 0; number < numpy_codes.size(); ++number) {
        if (numpy_codes[number] == type.numpy) return static_cast<element_type>(number);
    }
    return element_type::undefined;
}

inline std::string_view numpy_code(element_type type) {
    const auto number = static_cast<std::size_t>(type);
    return number < numpy_codes.size() ? numpy_codes[number] : "";
}

}  // namespace detail

// One array of an open file. Its memory does not grow with the array. One thread at a time may read it.
class array_reader {
public:
    explicit array_reader(detail::stored_array stored) : stored_{std::move(stored)} {}

    // Empty for a .npy file's.
    [[nodiscard]] const std::string& name() const { return stored_.info().name; }
    [[nodiscard]] element_type type() const { return detail::element_type_in(stored_.info().type); }
    [[nodiscard]] xq::shape shape() const { return xq::shape{stored_.info().shape}; }
    // The extent of axis 0; a scalar is one row.
    [[nodiscard]] std::size_t rows() const { return static_cast<std::size_t>(stored_.rows()); }
    // The cause, after the names of the file and the array.
    error failure(const std::string& cause) const { return stored_.failure(cause); }

    result<tensor, error> read() { return read(0, rows()); }

    // A compressed array is fast only from front to back.
    result<tensor, error> read(std::size_t first_row, std::size_t count) {
        if (first_row > rows() || count > rows() - first_row) return failure(status{errc::out_of_range}.message());
        xq::shape extents = shape();
        if (extents.rank() != 0 || count == 0) extents = with_rows(extents, count);
        tensor values;
        error unread;
        const error no_room = detail::catch_bad_alloc([&] {
            values = tensor::allocate(type(), extents);
            unread = stored_.read(first_row, values.writable_bytes());
            if (unread.ok()) values = detail::with_proper_booleans(values);
            return error{};
        });
        if (!no_room.ok()) return failure(no_room.message());
        if (!unread.ok()) return unread;
        return values;
    }

private:
    static xq::shape with_rows(xq::shape extents, std::size_t count) {
        if (extents.rank() == 0) return {count};
        extents[0] = count;
        return extents;
    }

    detail::stored_array stored_;
};

// The array of a .npy, or those of an .npz in its order. Only their headers are read.
inline result<std::vector<array_reader>, error> open_arrays(const std::filesystem::path& path) {
    auto stored = detail::open_stored_arrays(path);
    if (!stored.ok()) return stored.status();
    std::vector<array_reader> arrays;
    for (detail::stored_array& each : stored.value()) {
        const array_reader& array = arrays.emplace_back(std::move(each));
        if (!array.shape().valid()) return array.failure("has more than 8 axes");
    }
    return arrays;
}

// A .npy file that is written a part at a time. Nothing appears before `commit`.
class npy_output {
public:
    static result<npy_output, error> create(const std::filesystem::path& path, element_type type,
                                            const shape& extents) {
        const auto stored_as = detail::find_dtype(&dtype::numpy, detail::numpy_code(type));
        const std::size_t size = detail::bytes_of(type, extents);
        if (!stored_as) return error{".npy cannot hold " + std::string{name_of(type)}}.within(path.string());
        if (size == detail::too_many_bytes) return error{errc::invalid_shape}.within(path.string());
        auto file = detail::output_file::create(path);
        if (!file.ok()) return file.status();
        const std::string start = detail::npy_file_start({{}, *stored_as, {extents.begin(), extents.end()}, {}});
        XQUANT_TRY(file.value().write(0, std::as_bytes(std::span{start})));
        return npy_output{std::move(file).value(), type, start.size(), size};
    }

    // The next elements in row-major order.
    error append(const tensor& values) {
        if (values.type() != type_ || !values.valid() || values.bytes().size() > end_ - at_) {
            return file_.failure("the values do not fit the array's type and shape");
        }
        error failed = file_.write(at_, values.bytes());
        if (failed.ok()) at_ += values.bytes().size();
        return failed;
    }

    error commit() { return commit_all({this, 1}); }

    // All of them appear, or none.
    static error commit_all(std::span<npy_output> arrays) {
        for (const npy_output& array : arrays) {
            if (array.at_ != array.end_) return array.file_.failure("the array lacks some of its values");
        }
        std::vector<detail::output_file> files;
        for (npy_output& array : arrays) files.push_back(std::move(array.file_));
        return detail::commit_together(files);
    }

private:
    npy_output(detail::output_file file, element_type type, std::uint64_t start, std::uint64_t size)
        : file_{std::move(file)}, type_{type}, at_{start}, end_{start + size} {}

    detail::output_file file_;
    element_type type_;
    std::uint64_t at_;
    std::uint64_t end_;
};

inline error save_npy(const tensor& values, const std::filesystem::path& path) {
    auto file = npy_output::create(path, values.type(), values.shape());
    if (!file.ok()) return file.status();
    const error failed = file.value().append(values);
    return failed.ok() ? file.value().commit() : failed;
}

}  // namespace xq
