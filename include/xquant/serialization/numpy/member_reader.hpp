// Reads ranges of a zip archive's member, or of a whole file, in constant memory. A deflated member can only be
// unpacked from its start, so reading it in order is fast and going back is slow.
#pragma once

#include <zlib.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "xquant/host/error.hpp"
#include "xquant/platform/input_file.hpp"
#include "xquant/serialization/numpy/zip_directory.hpp"

namespace xq::detail {

class member_reader {
public:
    explicit member_reader(std::shared_ptr<const input_file> file) : file_{std::move(file)}, in_archive_{false} {
        member_.size = file_->size();
    }
    member_reader(std::shared_ptr<const input_file> file, zip_member member)
        : file_{std::move(file)}, member_{std::move(member)}, in_archive_{true} {}

    [[nodiscard]] std::uint64_t size() const { return member_.size; }
    error failure(const std::string& cause) const {
        return file_->failure(in_archive_ ? "member " + in_quotes(member_.name) + ": " + cause : cause);
    }

    // The range lies within the member. The read that first reaches the end, with no gap before it, checks the sum.
    error read(std::uint64_t offset, std::span<std::byte> out) {
        if (out.empty()) return {};
        if (member_.deflated) return unpack(offset, out);
        XQUANT_TRY(file_->read(member_.start + offset, out));
        return add_to_checksum(offset, out);
    }

    // Up to `count` bytes, fewer where the member ends.
    result<std::string, error> text(std::uint64_t offset, std::uint64_t count) {
        std::string bytes(static_cast<std::size_t>(std::min(count, size() - std::min(offset, size()))), '\0');
        XQUANT_TRY(read(offset, std::as_writable_bytes(std::span{bytes})));
        return bytes;
    }

    // Frees what unpacking holds, which is too much to keep for each of many members.
    void rest() { stream_.reset(); }

private:
    static constexpr std::size_t piece_bytes = std::size_t{1} << 16U;

    // zlib keeps the stream's address.
    struct inflation {
        inflation() : ready{inflateInit2(&state, -MAX_WBITS) == Z_OK} {}
        inflation(const inflation&) = delete;
        inflation& operator=(const inflation&) = delete;
        ~inflation() { inflateEnd(&state); }

        z_stream state{};
        bool ready;
        std::uint64_t taken = 0;
        std::uint64_t given = 0;
        std::vector<std::byte> input = std::vector<std::byte>(piece_bytes);
        std::vector<std::byte> skipped;
    };

    error add_to_checksum(std::uint64_t offset, std::span<const std::byte> bytes) {
        if (!in_archive_) return {};
        if (offset <= summed_ && summed_ < offset + bytes.size()) {
            bytes = bytes.subspan(static_cast<std::size_t>(summed_ - offset));
            checksum_ = crc32_z(checksum_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
            summed_ += bytes.size();
        }
        return summed_ < member_.size || checksum_ == member_.checksum ? error{}
                                                                       : failure("is damaged: its checksum is wrong");
    }

    error unpack(std::uint64_t offset, std::span<std::byte> out) {
        if (!stream_ || stream_->given > offset) stream_ = std::make_unique<inflation>();
        error outcome = stream_->ready ? error{} : failure("zlib cannot start");
        while (outcome.ok() && stream_->given < offset) {
            stream_->skipped.resize(piece_bytes);
            const auto size = static_cast<std::size_t>(std::min<std::uint64_t>(piece_bytes, offset - stream_->given));
            outcome = unpack_next(std::span{stream_->skipped}.first(size));
        }
        if (outcome.ok()) outcome = unpack_next(out);
        if (!outcome.ok() || stream_->given == member_.size) rest();
        return outcome;
    }

    error unpack_next(std::span<std::byte> out) {
        z_stream& state = stream_->state;
        for (auto left = out; !left.empty();) {
            if (state.avail_in == 0) {
                const auto size = std::min<std::uint64_t>(piece_bytes, member_.stored_size - stream_->taken);
                const auto input = std::span{stream_->input}.first(static_cast<std::size_t>(size));
                XQUANT_TRY(file_->read(member_.start + stream_->taken, input));
                stream_->taken += size;
                state.next_in = reinterpret_cast<Bytef*>(input.data());
                state.avail_in = static_cast<uInt>(size);
            }
            const std::size_t room = std::min(left.size(), largest_transfer);
            state.next_out = reinterpret_cast<Bytef*>(left.data());
            state.avail_out = static_cast<uInt>(room);
            const int code = inflate(&state, Z_NO_FLUSH);
            left = left.subspan(room - state.avail_out);
            if (code != Z_OK && (code != Z_STREAM_END || !left.empty()))
                return failure("is damaged: it does not unpack");
        }
        return add_to_checksum(std::exchange(stream_->given, stream_->given + out.size()), out);
    }

    std::shared_ptr<const input_file> file_;
    zip_member member_;
    bool in_archive_;
    std::unique_ptr<inflation> stream_;
    std::uint64_t summed_ = 0;
    uLong checksum_ = 0;
};

}  // namespace xq::detail
