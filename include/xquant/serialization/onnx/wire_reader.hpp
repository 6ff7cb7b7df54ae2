// Reads Protocol Buffers' wire format, from a file or from memory. Fields are ranges of the source until they are asked
// for, so a large one goes from the file straight to its place. The first failure sticks, and all that is read after
// it is zero or empty.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "xquant/host/error.hpp"
#include "xquant/platform/input_file.hpp"
#include "xquant/serialization/onnx/wire_type.hpp"

namespace xq::detail {

struct wire_range {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;

    [[nodiscard]] std::uint64_t size() const { return end - begin; }
};

class wire_source {
public:
    explicit wire_source(std::string_view bytes) : size_{bytes.size()}, window_{bytes} {}
    explicit wire_source(const input_file& file) : file_{&file}, size_{file.size()} {}
    wire_source(const wire_source&) = delete;
    wire_source& operator=(const wire_source&) = delete;
    ~wire_source() = default;

    [[nodiscard]] wire_range all() const { return {0, size_}; }
    [[nodiscard]] bool ok() const { return failure_.ok(); }
    // It does not name the file.
    [[nodiscard]] const error& failure() const { return failure_; }
    void fail(const error& cause) {
        if (ok()) failure_ = cause;
    }
    void fail(const std::string& cause) { fail(error{cause}); }

    // They last until the next call.
    std::string_view bytes(wire_range range) {
        if (!holds(range) && !move_window(range)) return {};
        return window_.substr(static_cast<std::size_t>(range.begin - window_start_),
                              static_cast<std::size_t>(range.size()));
    }

    void copy(wire_range range, std::byte* to) {
        const auto size = static_cast<std::size_t>(range.size());
        if (size > window_bytes && !holds(range)) {
            read(range.begin, {to, size});
        } else if (const std::string_view held = bytes(range); !held.empty()) {
            std::memcpy(to, held.data(), held.size());
        }
    }

private:
    static constexpr std::size_t window_bytes = std::size_t{1} << 14U;

    [[nodiscard]] bool holds(wire_range range) const {
        return range.begin >= window_start_ && range.end - window_start_ <= window_.size();
    }

    bool read(std::uint64_t offset, std::span<std::byte> out) {
        if (ok() && !file_->read(offset, out).ok()) fail("cannot be read to its end");
        return ok();
    }

    bool move_window(wire_range range) {
        const std::uint64_t ahead = std::min<std::uint64_t>(window_bytes, size_ - range.begin);
        held_.resize(static_cast<std::size_t>(std::max(range.size(), ahead)));
        window_start_ = range.begin;
        window_ = read(range.begin, std::as_writable_bytes(std::span{held_})) ? held_ : std::string_view{};
        return ok();
    }

    const input_file* file_ = nullptr;
    std::uint64_t size_;
    std::uint64_t window_start_ = 0;
    std::string_view window_;
    std::string held_;
    error failure_;
};

// Walks the fields of one message: for (wire_reader field{source, range}; field.next();) switch (field.number()) ...
class wire_reader {
public:
    wire_reader(wire_source& source, wire_range message) : source_{&source}, at_{message.begin}, end_{message.end} {}

    bool next() {
        if (at_ == end_ || !source_->ok()) return false;
        field_start_ = at_;
        take_key();
        type_ == wire_type::group_start ? skip_group() : take_value();
        return source_->ok();
    }

    [[nodiscard]] wire_source& source() const { return *source_; }
    [[nodiscard]] std::uint32_t number() const { return number_; }
    [[nodiscard]] bool is_delimited() const { return type_ == wire_type::delimited; }
    // The field as it is stored, with its number, for those who only pass it on.
    [[nodiscard]] std::string_view verbatim() const { return source_->bytes({field_start_, at_}); }

    [[nodiscard]] std::int64_t integer() const { return is(wire_type::varint) ? static_cast<std::int64_t>(value_) : 0; }
    [[nodiscard]] float real() const {
        return is(wire_type::fixed32) ? std::bit_cast<float>(static_cast<std::uint32_t>(value_)) : 0;
    }
    [[nodiscard]] wire_range range() const {
        return is(wire_type::delimited) ? wire_range{at_ - value_, at_} : wire_range{};
    }
    [[nodiscard]] std::string text() const { return std::string{source_->bytes(range())}; }
    [[nodiscard]] wire_reader message() const { return {*source_, range()}; }

    // A repeated number is a field for each, or many packed in one field, or both. Gives `take` the bits of each.
    void for_each_number(wire_type type, const auto& take) const {
        if (!is_delimited()) {
            if (is(type)) take(value_);
            return;
        }
        wire_reader packed = message();
        packed.type_ = type;
        while (packed.at_ != packed.end_) {
            packed.take_value();
            if (!source_->ok()) return;
            take(packed.value_);
        }
    }

private:
    void malformed(const char* cause) const {
        source_->fail("is damaged at byte " + std::to_string(field_start_) + ": " + cause);
    }

    void overrun() const {
        if (end_ != source_->all().end) return malformed("a field runs past the end of its message");
        source_->fail("is cut short: it ends after " + std::to_string(end_) + " bytes, inside a field");
    }

    [[nodiscard]] bool is(wire_type type) const {
        if (type_ != type) malformed("a field is of the wrong kind");
        return type_ == type;
    }

    bool skip(std::uint64_t size) {
        if (size > end_ - at_) overrun();
        if (source_->ok()) at_ += size;
        return source_->ok();
    }

    std::uint64_t take_varint() {
        const std::string_view bytes = source_->bytes({at_, std::min(end_, at_ + longest_varint)});
        std::uint64_t value = 0;
        for (std::size_t i = 0; i < bytes.size(); ++i) {
            const std::uint64_t byte = static_cast<unsigned char>(bytes[i]);
            value |= (byte & 0x7FU) << (7 * i);
            if (byte < 0x80) return skip(i + 1) ? value : 0;
        }
        bytes.size() == longest_varint ? malformed("a number has no end") : overrun();
        return 0;
    }

    void take_key() {
        const std::uint64_t key = take_varint();
        number_ = static_cast<std::uint32_t>(key >> 3U);
        type_ = static_cast<wire_type>(key & 7U);
        if (number_ == 0 || key >> 32U != 0) malformed("a field has no number");
    }

    void skip_group() {
        const std::uint32_t opened = number_;
        for (std::uint64_t depth = 1; depth != 0 && source_->ok();) {
            take_key();
            if (type_ == wire_type::group_start) {
                ++depth;
            } else if (type_ == wire_type::group_end) {
                --depth;
            } else {
                take_value();
            }
        }
        if (number_ != opened) malformed("a group ends under another number");
    }

    void take_value() {
        value_ = 0;
        if (type_ == wire_type::varint) {
            value_ = take_varint();
        } else if (type_ == wire_type::delimited) {
            value_ = take_varint();
            skip(value_);
        } else if (type_ == wire_type::fixed32 || type_ == wire_type::fixed64) {
            const std::uint64_t size = type_ == wire_type::fixed32 ? 4 : 8;
            if (skip(size)) source_->copy({at_ - size, at_}, reinterpret_cast<std::byte*>(&value_));
        } else {
            malformed("a field is of no known kind");
        }
    }

    wire_source* source_;
    std::uint64_t at_;
    std::uint64_t end_;
    std::uint64_t field_start_ = at_;
    std::uint64_t value_ = 0;  // of a delimited field, its length
    std::uint32_t number_ = 0;
    wire_type type_ = wire_type::varint;
};

}  // namespace xq::detail
