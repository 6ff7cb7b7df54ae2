// Tensors from .npy and .npz, and to .npy.
#include "xquant/io/arrays.hpp"

#include <algorithm>
#include <random>

#include "onnx/protos.hpp"
#include "onnx/zip.hpp"

namespace protos::arrays {

string bytes_in(const xq::tensor& values) {
    return {reinterpret_cast<const char*>(values.bytes().data()), values.bytes().size()};
}

// The array alone, and in each kind of archive.
std::vector<files::path> containers(const files::folder& here, const string& npy) {
    return {here.write("a.NPY", npy), here.write("stored.npz", files::zip({{"a.npy", npy}}, false)),
            here.write("deflated.npz", files::zip({{"a.npy", npy}}, true)),
            here.write("wide.npz", files::zip({{"b.npy", npy}, {"a.npy", npy}}, true, true))};
}

string first_fault(const files::path& file) {
    auto arrays = xq::open_arrays(file);
    if (!arrays.ok()) return arrays.status().message();
    for (xq::array_reader& array : arrays.value()) {
        if (const auto values = array.read(); !values.ok()) return values.status().message();
    }
    return "";
}

TEST_CASE("arrays of each type are read in either byte order, and written back") {
    const files::folder here;
    const std::vector<std::pair<string, type>> types{
        {"f2", type::float16}, {"f4", type::float32}, {"f8", type::float64}, {"i1", type::int8},
        {"i2", type::int16},   {"i4", type::int32},   {"i8", type::int64},   {"u1", type::uint8},
        {"u2", type::uint16},  {"u4", type::uint32},  {"u8", type::uint64},  {"b1", type::boolean}};
    for (const auto& [code, element] : types) {
        const string little = string{"\1BCDEFGH"}.substr(0, xq::bits_of(element) / 8);
        const string big{little.rbegin(), little.rend()};
        for (const string& npy : {files::npy("'<" + code + "'", "", little), files::npy("'>" + code + "'", "", big)}) {
            const xq::tensor values = require_ok(require_ok(xq::open_arrays(here.write("a.npy", npy))).at(0).read());
            CHECK(values.type() == element);
            CHECK(values.shape() == xq::shape{});
            CHECK(bytes_in(values) == little);
            REQUIRE(xq::save_npy(values, here / "b.npy").ok());
            CHECK(require_ok(require_ok(xq::open_arrays(here / "b.npy")).at(0).read()) == values);
        }
    }
    CHECK(bytes_in(require_ok(
              require_ok(xq::open_arrays(here.write("a.npy", files::npy("'|b1'", "1,", "\xff")))).at(0).read())) ==
          "\1");
}

TEST_CASE("any run of rows is read in any order, from C and Fortran order, in every container") {
    const files::folder here;
    std::minstd_rand random{3};
    for (const xq::shape& extents : {xq::shape{7}, xq::shape{5, 3, 4}, xq::shape{1, 6}, xq::shape{3000, 2, 5}}) {
        const floats values = files::noise(extents.size());
        const std::size_t row = values.size() / extents[0];
        floats columns(values.size());
        for (std::size_t i = 0; i < values.size(); ++i) {
            std::size_t place = 0;
            for (std::size_t axis = extents.rank(), rest = i; axis-- > 0; rest /= extents[axis]) {
                place = place * extents[axis] + rest % extents[axis];
            }
            columns[place] = values[i];
        }
        for (const bool fortran : {false, true}) {
            const string npy = files::npy("'<f4'", xq::detail::join_numbers(extents, ",") + ",",
                                          bytes_of(fortran ? columns : values), fortran);
            for (const files::path& file : containers(here, npy)) {
                CAPTURE(file);
                xq::array_reader array = std::move(require_ok(xq::open_arrays(file)).back());
                CHECK(array.name() == (file.extension() == ".npz" ? "a" : ""));
                for (int round = 0; round < 6; ++round) {
                    const std::size_t first = round == 0 ? extents[0] - 1 : random() % extents[0];
                    const std::size_t count = random() % (extents[0] - first + 1);
                    const xq::tensor part = require_ok(array.read(first, count));
                    CHECK(part.shape()[0] == count);
                    CHECK(floats_of(part) ==
                          floats(values.data() + first * row, values.data() + (first + count) * row));
                }
                CHECK(require_ok(array.read()) == filled(extents, values));
                CHECK(has(array.read(1, extents[0]).status().message(), "outside the tensor"));
            }
        }
    }
    for (const files::path& file : containers(here, files::npy("'<f4'", "0, 3", "", true))) {
        CHECK(require_ok(require_ok(xq::open_arrays(file)).at(0).read()).shape() == xq::shape{0, 3});
    }
    CHECK(require_ok(xq::open_arrays(here.write("none.npz", files::zip({}, false)))).empty());
}

TEST_CASE("an archive that is cut, changed or something else is refused") {
    const files::folder here;
    const string npy = files::npy("'<f4'", "20,", bytes_of(files::noise(20)));
    const auto cause = [&](const string& bytes) { return first_fault(here.write("a.npz", bytes)); };
    const auto changed = [](string bytes, std::size_t at, char value) { return bytes.replace(at, 1, 1, value); };

    const string stored = files::zip({{"x.npy", npy}}, false);
    const std::size_t entry = stored.find("PK\1\2");
    CHECK(has(cause(stored.substr(0, 100)), "a.npz: is cut short"));
    CHECK(has(cause(changed(stored, entry - 1, 'x')), "a.npz: member \"x.npy\": is damaged: its checksum is wrong"));
    CHECK(has(cause(changed(stored, entry + 8, 1)), "is encrypted"));
    CHECK(has(cause(changed(stored, entry + 10, 12)), "something other than deflate"));
    CHECK(has(
        cause(changed(files::zip({{"x.npy", npy}}, true), files::zip({{"x.npy", npy}}, true).find("PK\1\2") + 27, 127)),
        "claims more bytes than it has"));
    CHECK(has(cause(changed(stored, entry + 46, 'y')), "\"y.npy\" has another name in its own header"));
    const std::size_t end = stored.find("PK\5\6");
    CHECK(has(cause(changed(stored, end + 4, 1)), "one part of a split archive"));
    CHECK(has(cause(changed(stored, end + 12, 0)), "its list of members is wrong"));
    CHECK(has(cause(changed(stored, end + 10, 0)), "its list of members is wrong"));
    const string pair = files::zip({{"x.npy", npy}, {"x.npy", npy}}, true);
    CHECK(has(cause(string{pair}.replace(pair.rfind("PK\1\2") + 42, 4, 4, '\0')), "its members overlap"));
    const string counted = files::zip({}, false, true);
    CHECK(has(cause(changed(counted, 36, 1)), "is over the limit of 1000000 members"));
    CHECK(has(cause(changed(counted, 44, 1)), "its list of members is over the limit"));
    CHECK(has(cause(npy), "is not .npz but a NumPy array"));
    CHECK(has(cause(""), "is empty"));
    CHECK(has(cause(files::zip({{"model/data.pkl", "\x80\x02"}}, false)), "PyTorch pickle checkpoint"));
    CHECK(has(cause(files::zip({{"notes.txt", "some plain text"}}, true)), "member \"notes.txt\": is not .npy"));
    CHECK(has(cause(files::zip({{"x.npy", npy}, {"x.npy", npy}}, true)), "has two arrays called \"x\""));
    CHECK(has(cause(files::zip({{"x.npy", files::npy("'|O'", "1,", "")}}, true)), "pickled Python objects"));
    CHECK(has(cause(files::zip({{"x.npy", files::npy("'<f4'", "1000000000000,", "")}}, true)), "is cut short"));
    CHECK(has(first_fault(here.write("a.npy", files::npy("'|u1'", "1,1,1,1,1,1,1,1,1", "1"))), "more than 8 axes"));
    CHECK(has(first_fault(here.write("a.csv", "1,2")), "must be .npy or .npz"));

    const string wide = files::zip({{"x.npy", npy}}, true, true);
    // Its zip64 field now ends before the stored size.
    CHECK(has(cause(changed(wide, wide.find(string{"?\1\0\x18", 4}) + 3, 8)), "its list of members is wrong"));

    // No change of one byte gives other values.
    for (std::size_t at = 0; at < wide.size(); ++at) {
        auto arrays = xq::open_arrays(here.write("a.npz", changed(wide, at, static_cast<char>(wide[at] ^ 0x51))));
        if (!arrays.ok()) continue;
        const auto values = arrays.value().at(0).read();
        CHECK((!values.ok() || floats_of(values.value()) == files::noise(20)));
    }
}

TEST_CASE("a .npy is written in parts, and appears only when it is whole") {
    const files::folder here;
    xq::npy_output file = require_ok(xq::npy_output::create(here / "a.npy", type::float32, {3, 2}));
    REQUIRE(file.append(filled({2, 2}, {1, 2, 3, 4})).ok());
    CHECK(!file.append(filled({2, 2}, {1, 2, 3, 4})).ok());
    CHECK(!file.append(xq::tensor::scalar(std::int32_t{1})).ok());
    CHECK(has(file.commit().message(), "lacks some of its values"));
    CHECK(!std::filesystem::exists(here / "a.npy"));
    REQUIRE(file.append(filled({1, 2}, {5, 6})).ok());
    REQUIRE(file.commit().ok());
    const string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (3, 2), }";
    CHECK(files::read(here / "a.npy") == string{"\x93NUMPY\1\0\x76\0", 10} + header + string(117 - header.size(), ' ') +
                                             "\n" + bytes_of(floats{1, 2, 3, 4, 5, 6}));
    CHECK(has(xq::save_npy(xq::tensor::allocate(type::int4, {2}), here / "b.npy").message(), ".npy cannot hold int4"));
}

}  // namespace protos::arrays
