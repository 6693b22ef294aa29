#include "base/escape.h"
#include "base/paths.h"
#include "base/units.h"
#include "os/files.h"
#include "os/resolve.h"
#include "support/scratch.h"

#include <doctest/doctest.h>

namespace agtsbx {

TEST_CASE("sizes are binary, in any usual spelling") {
    for (const char* text : {"512m", "512M", "512MB", "512 MB", "512Mi", "512MiB", "0.5g", " 536870912 "}) {
        CHECK_EQ(parse_size(text), 512 * mib);
    }
    for (const char* text : {"", "m", "-1m", "1e3", "1.2.3m", "512x", "nan", "0x10"}) {
        CHECK_ERROR(parse_size(text), "is not a size");
    }
    CHECK_ERROR(parse_size("0,5g"), "decimal point");
    CHECK_ERROR(parse_size("99999999999t"), "too large");
    CHECK_ERROR(parse_size("1048576.5t"), "too large");
    CHECK_ERROR(parse_size("99999999999999999999999"), "too large");
}

TEST_CASE("durations are seconds unless they carry a unit") {
    CHECK_EQ(parse_duration("90"), 90'000);
    CHECK_EQ(parse_duration("250ms"), 250);
    CHECK_EQ(parse_duration("1.5 h"), 5'400'000);
    CHECK_EQ(parse_duration("010"), 10'000); // Not octal.
    CHECK_ERROR(parse_duration("5 weeks"), "is not a duration");
}

TEST_CASE("what is printed is read back unchanged") {
    for (const std::uint64_t value : {1U, 999U, 1000U, 1536U, 60'000U, 1U << 30U}) {
        CHECK_EQ(parse_size(format_size(value)), value);
        CHECK_EQ(parse_duration(format_duration(value)), value);
        CHECK_EQ(parse_thousandths(format_thousandths(value)), value);
    }
    for (const char* text : {"0", "0.001", "0.05", "10", "100.5", "8888888888888.048"}) {
        CHECK_EQ(format_thousandths(parse_thousandths(text)), text);
    }
}

TEST_CASE("escaping leaves text, and nothing that ends a line or drives a terminal") {
    CHECK_EQ(escape("café 日本"), "café 日本");
    CHECK_EQ(escape("a\nb\r\x1b[2J\x7f"), "a\\nb\\x0d\\x1b[2J\\x7f");
    CHECK_EQ(escape("\xc2\x9b|\xe2\x80\xa8"), "\\u009b|\\u2028");
    CHECK_EQ(escape("\xff\xc0\x8a\xed\xa0\x80\xe2\x80"), "\\xff\\xc0\\x8a\\xed\\xa0\\x80\\xe2\\x80");
    CHECK_EQ(escape("a\u00ad\U000e0041\U0001f600"), "a\\u00ad\\u{e0041}\U0001f600");
    CHECK_EQ(escape(escape("a\n\xff")), escape("a\n\xff"));
    CHECK_EQ(command_line({"echo", "it's", "", "a=b"}), "echo 'it'\\''s' '' a=b");
}

TEST_CASE("a path is within a folder only by whole names") {
    CHECK(is_within("/a/b", "/a"));
    CHECK(is_within("/a", "/a"));
    CHECK(is_within("/a", "/"));
    CHECK_FALSE(is_within("/ab", "/a"));
    CHECK_FALSE(is_within("/a", ""));
    CHECK_EQ(normalise("//a/./b/../../../c/"), "/c");
    CHECK_EQ(rebase("/a/b/c", "/a", "/x"), "/x/b/c");
}

TEST_CASE("resolving names every link on the way, and survives a loop") {
    const test::Scratch top;
    top.write("real/inner/file", "");
    top.link("one", "two/inner");
    top.link("two", top.path("real"));
    top.link("loop", "loop");
    const Resolution resolution = resolve(top.path("one/../inner/file"));
    CHECK_EQ(resolution.path, top.path("real/inner/file"));
    CHECK_EQ(resolution.links.size(), 2);
    CHECK_FALSE(exists(resolve(top.path("loop")).path));
}

TEST_CASE("removing a tree follows no link, and opens closed folders") {
    const test::Scratch top;
    top.write("kept/file", "");
    top.write("tree/closed/file", "");
    top.link("tree/link", top.path("kept"));
    REQUIRE_EQ(chmod(top.path("tree/closed").c_str(), 0), 0);
    CHECK(remove_tree(AT_FDCWD, top.path("tree")));
    CHECK_FALSE(exists(top.path("tree")));
    CHECK(exists(top.path("kept/file")));
}

} // namespace agtsbx
