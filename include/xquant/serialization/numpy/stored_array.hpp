// An array in a .npy file or in a member of an .npz, read a run of rows at a time as row-major, little-endian bytes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "xquant/host/error.hpp"
#include "xquant/host/text.hpp"
#include "xquant/platform/input_file.hpp"
#include "xquant/serialization/checkpoint/foreign_file.hpp"
#include "xquant/serialization/numpy/element_order.hpp"
#include "xquant/serialization/numpy/member_reader.hpp"
#include "xquant/serialization/numpy/npy_header.hpp"
#include "xquant/serialization/numpy/zip_directory.hpp"

namespace xq::detail {

class stored_array {
public:
    stored_array(member_reader bytes, npy_header header) : bytes_{std::move(bytes)}, header_{std::move(header)} {}

    [[nodiscard]] const tensor_info& info() const { return header_.tensor; }
    // A scalar is one row.
    [[nodiscard]] std::uint64_t rows() const { return info().shape.empty() ? 1 : info().shape.front(); }
    error failure(const std::string& cause) const { return bytes_.failure(cause); }

    // As many rows as fill `out`, which the array has.
    error read(std::uint64_t first_row, std::span<std::byte> out) {
        if (out.empty()) return {};
        if (!header_.fortran_order || rows() == info().elements()) return read_as_stored(first_row * row_bytes(), out);
        // Gathering touches memory all over `out`, so the array must first prove to be as long as it claims.
        XQUANT_TRY(is_whole_ ? error{} : bytes_.text(bytes_.size() - 1, 1).status());
        is_whole_ = true;

        // Every row is spread over the whole array, so one pass over it gathers a band of rows for the reads to come.
        constexpr std::size_t band_bytes = std::size_t{1} << 23U;
        if (out.size() >= band_bytes || out.size() == info().bytes()) return gather(first_row, out);
        if (first_row < band_start_ || (first_row - band_start_) * row_bytes() + out.size() > band_.size()) {
            band_start_ = first_row;
            band_.resize(std::min<std::uint64_t>(band_bytes / row_bytes(), rows() - first_row) * row_bytes());
            if (auto e = gather(first_row, band_); !e.ok()) {
                band_.clear();
                return e;
            }
        }
        std::memcpy(out.data(), &band_[(first_row - band_start_) * row_bytes()], out.size());
        return {};
    }

private:
    [[nodiscard]] std::size_t row_bytes() const { return static_cast<std::size_t>(info().bytes() / rows()); }

    error read_as_stored(std::uint64_t offset, std::span<std::byte> out) {
        error outcome = bytes_.read(header_.data_start + offset, out);
        if (outcome.ok()) header_.make_little_endian(out);
        return outcome;
    }

    // Whole columns are read many at a time where they are short, and only the wanted part where they are long.
    error gather(std::uint64_t first_row, std::span<std::byte> out) {
        constexpr std::size_t piece_bytes = std::size_t{1} << 20U;
        constexpr std::size_t worth_a_seek = 4096;
        const std::size_t width = info().type.bits / 8;
        const std::size_t columns = row_bytes() / width;
        const std::size_t wanted = out.size() / columns;
        const auto stride = static_cast<std::size_t>(rows() * width);
        const std::size_t together =
            stride - wanted < worth_a_seek ? std::max<std::size_t>(piece_bytes / stride, 1) : 1;

        std::vector<std::uint64_t> extents = info().shape;
        extents.front() = wanted / width;
        const fortran_transposer transposer{extents, width};
        std::vector<std::byte> piece;
        for (std::size_t column = 0; column < columns; column += together) {
            const std::size_t count = std::min(together, columns - column);
            piece.resize((count - 1) * stride + wanted);
            XQUANT_TRY(read_as_stored(column * stride + first_row * width, piece));
            for (std::size_t i = 1; i < count; ++i) std::memmove(&piece[i * wanted], &piece[i * stride], wanted);
            transposer.place(std::span{piece}.first(count * wanted), column * extents.front(), out);
        }
        return {};
    }

    member_reader bytes_;
    npy_header header_;
    bool is_whole_ = false;
    std::uint64_t band_start_ = 0;
    std::vector<std::byte> band_;
};

using stored_arrays = result<std::vector<stored_array>, error>;

inline stored_arrays open_npy(const std::shared_ptr<const input_file>& file) {
    auto header = read_npy_header(*file);
    if (!header.ok()) return header.status();
    header.value().tensor.name.clear();
    std::vector<stored_array> arrays;
    arrays.emplace_back(member_reader{file}, std::move(header).value());
    return arrays;
}

inline stored_arrays open_npz(const std::shared_ptr<const input_file>& file) {
    const auto members = read_zip_directory(*file);
    if (!members.ok()) return members.status();
    std::vector<stored_array> arrays;
    std::set<std::string_view> names;
    for (const zip_member& member : members.value()) {
        std::string_view name = member.name;
        if (name.ends_with("/data.pkl")) return file->failure("is not .npz but a PyTorch pickle checkpoint");
        if (name.ends_with(".npy")) name.remove_suffix(4);
        if (!names.insert(name).second) return file->failure("has two arrays called " + in_quotes(name));
        member_reader bytes{file, member};
        auto header = read_npy_header_from(bytes);
        if (!header.ok()) return header.status();
        header.value().tensor.name = name;
        bytes.rest();
        arrays.emplace_back(std::move(bytes), std::move(header).value());
    }
    return arrays;
}

// The one array of a .npy has no name.
inline stored_arrays open_stored_arrays(const std::filesystem::path& path) {
    auto opened = input_file::open(path);
    if (!opened.ok()) return opened.status();
    const auto file = std::make_shared<const input_file>(std::move(opened).value());
    const std::string name = lower_case(path.filename().string());
    if (name.ends_with(".npy")) return open_npy(file);
    if (name.ends_with(".npz")) return open_npz(file);
    return file->failure("the extension says the format, and must be .npy or .npz");
}

}  // namespace xq::detail
