#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "io/jobs.hpp"

namespace files {

TEST_CASE("an array in Fortran order or big-endian reads as the plain one") {
    struct extents {
        std::size_t a, b, c;
    };
    const folder here;
    // The last is larger than one read, which then ends inside a column.
    for (const auto [a, b, c] : {extents{2, 3, 4}, {1, 70, 3}, {5, 1, 1}, {3, 0, 2}, {1031, 7, 151}}) {
        std::vector<std::uint64_t> plain(a * b * c);
        std::vector<std::uint64_t> columns(plain.size());
        for (std::size_t i = 0; i < plain.size(); ++i) {
            plain[i] = i;
            columns[i / (b * c) + i / c % b * a + i % c * a * b] = __builtin_bswap64(i);
        }
        const std::string shape = std::to_string(a) + ", " + std::to_string(b) + ", " + std::to_string(c);
        CAPTURE(shape);
        const auto file = here.write("a.npy", npy("'>u8'", shape, bytes_of(columns), true));
        CHECK((bytes_by_name(file).at("array") == bytes_of(plain)));
    }
}

TEST_CASE("each half of a big-endian complex number is swapped on its own") {
    const folder here;
    CHECK(bytes_by_name(here.write("a.npy", npy("'>c8'", "", "abcdefgh"))).at("array") == "dcbahgfe");
}

TEST_CASE("the headers of Python 2 and of other writers are read") {
    const folder here;
    const auto file = here.write("a.npy", npy(R"("=u2")", "1L,2L", "abcd"));
    CHECK(require_ok(xq::inspect_file(file)).contents.tensors.at(0).shape == std::vector<std::uint64_t>{1, 2});
}

TEST_CASE("a dtype may be spelled in NumPy's other ways") {
    const folder here;
    for (const auto& [descr, name] : refusals{{"u'<i2'", "I16"},
                                              {"'>H'", "U16"},
                                              {"'e'", "F16"},
                                              {"'?'", "BOOL"},
                                              {"'b'", "I8"},
                                              {"'<d'", "F64"},
                                              {"'F'", "C64"},
                                              {"'bool'", "BOOL"},
                                              {"'float32'", "F32"},
                                              {"'uint64'", "U64"},
                                              {"'complex64'", "C64"}}) {
        const auto report = require_ok(xq::inspect_file(here.write("a.npy", npy(descr, "0,", ""))));
        CHECK(report.contents.tensors.at(0).type.name == name);
    }
}

TEST_CASE("a malformed .npy file is refused by name and cause") {
    const folder here;
    for (const auto& [bytes, cause] : refusals{
             {"", "is empty"},
             {npy("'|O'", "1,", "x"), "pickled Python objects"},
             {npy("[('a', '<f4'), ('b', '<f4')]", "1,", "12345678"), "a structured dtype"},
             {npy("'<U3'", "1,", ""), R"(its dtype "<U3" is not supported)"},
             {npy("'<f4'", "-1,", ""), "its shape is not a tuple"},
             {npy("'<f4'", "4294967296, 4294967296", ""), "its shape is too large"},
             {npy("'<f4', 'more': 1", "1,", "1234"), "not a dictionary of descr"},
             {npy("'<f4'", "1,", "12345"), "1 bytes after its array"},
             {npy("'<f4'", "1,", "1234").replace(6, 1, "\4"), "version 4.0 is unknown"},
             {npy("'<f4'", "1,", "1234").replace(7, 1, "\1"), "version 1.1 is unknown"},
             {npy("'<f4'", "1,", "1234").replace(6, 1, "\2"), "bytes, over the limit"},
             {npy("'<float32'", "1,", "1234"), "is not supported"},
         }) {
        check_refused(here.write("bad.npy", bytes), cause);
    }
}

TEST_CASE("decompress writes .npy for one tensor, and says why not otherwise") {
    const folder here;
    const std::string exact = bytes_of(std::vector<float>{127, -3, 0, -127});
    require_ok(xq::compress_file(here.write("a.npy", npy("'<f4'", "2, 2", exact)), here / "b.safetensors", as("int8")));
    require_ok(xq::decompress_file(here / "b.safetensors", here / "c.npy"));
    CHECK(bytes_by_name(here / "c.npy").at("array") == exact);
    CHECK(read(here / "c.npy").size() == 128 + exact.size());

    using doctest::Contains;
    CHECK(xq::decompress_file(here / "b.safetensors", here / "d.npy", {xq::dtypes::bf16}).status().message().c_str() ==
          Contains{"cannot hold BF16"});
    CHECK(xq::compress_file(here / "a.npy", here / "d.npy", as("int8")).status().message().c_str() ==
          Contains{"cannot hold compressed"});
    require_ok(
        xq::compress_file(here.write("two.safetensors", safetensors({{"a", "U8", "", "1"}, {"b", "U8", "", "1"}})),
                          here / "b.safetensors", as("int8")));
    CHECK(xq::decompress_file(here / "b.safetensors", here / "d.npy").status().message().c_str() ==
          Contains{"cannot hold 2 tensors"});
    CHECK_FALSE(std::filesystem::exists(here / "d.npy"));
}

}  // namespace files
