#include "cli/parser/options.h"

#include <doctest/doctest.h>

namespace agtsbx {
namespace {

struct ParsedLine : ParsedArguments {
    Strings taken; ///< Each option as NAME=VALUE, in the order in which they were taken.

    explicit ParsedLine(const Strings& arguments, bool stop_at_operand = true) {
        const auto note = [this](const std::string& name) {
            return [this, name](Text value) { taken.push_back(name + "=" + value); };
        };
        const std::vector<OptionGroup> options = {
            {"Options",
             {{"", 'c', "STRING", "", note("c"), {.may_be_empty = true}},
              {"risk-level", 'r', "LEVEL", "", note("risk-level")},
              {"timeout", 0, "TIME", "", note("timeout")},
              {"trace", 0, "", "", note("trace")},
              {"quiet", 'q', "", "", note("quiet")},
              {"json", 0, "", "", note("json")},
              {"picky", 0, "WORD", "", [](Text /*value*/) { throw InputError("not that"); }}}}};
        ParsedArguments::operator=(parse_arguments(arguments, options, stop_at_operand));
    }

    [[nodiscard]] std::string message() const { return complaint ? complaint->what() : ""; }
};

} // namespace

TEST_CASE("an option's value reaches it unchanged") {
    for (const std::string value :
         {"[a,b]", "[[aa]]", "[]",     "{}", "%%", "a,b", "a=", "=",  " a ",  "\"a\"", "a\\n",
          "a\nb",  "--x",    "--json", "-q", "-5", "-",   "++", "/x", "true", "\xff"}) {
        CAPTURE(value);
        const ParsedLine line({"--timeout", value, "--timeout=" + value, "-r", value, "-r" + value});
        CHECK(line.message().empty());
        CHECK(line.taken ==
              Strings{"timeout=" + value, "timeout=" + value, "risk-level=" + value, "risk-level=" + value});
    }
}

TEST_CASE("options are taken in the order written") {
    CHECK(ParsedLine({"-rlow", "--json", "-qc", "x", "--risk-level", "high", "-qqrlow"}).taken ==
          Strings{"risk-level=low", "json=", "quiet=", "c=x", "risk-level=high",
                  "quiet=", "quiet=", "risk-level=low"});
}

TEST_CASE("only an option that says so takes an empty value") {
    CHECK(ParsedLine({"-c", "", "-q"}).taken == Strings{"c=", "quiet="});
    for (const Strings& words :
         {Strings{"--timeout"}, {"--timeout", ""}, {"--timeout="}, {"--timeout", "--"}}) {
        CHECK(ParsedLine(words).message() == "--timeout needs a value: TIME");
    }
    CHECK(ParsedLine({"-qc"}).message() == "-c needs a value: STRING");
    CHECK(ParsedLine({"-r"}).message() == "--risk-level needs a value: LEVEL");
}

TEST_CASE("a flag refuses a value") {
    for (const char* word : {"--json=", "--json=true", "--json=false", "--json={}"}) {
        const ParsedLine line({word, "-q"});
        CHECK(line.message() == "--json takes no value");
        CHECK(line.taken == Strings{"quiet="});
    }
}

TEST_CASE("an abbreviation or an unknown option is refused, with the nearest name") {
    CHECK(ParsedLine({"--time=5"}).message() == "unknown option '--time'; did you mean --timeout?");
    CHECK(ParsedLine({"--jsno"}).message() == "unknown option '--jsno'; did you mean --json?");
    for (const char* word :
         {"-5", "-!", "---json", "--=x", "--c", "--JSON", "--risk_level", "-q5", "-q-json"}) {
        CAPTURE(word);
        const ParsedLine line({word});
        CHECK(line.message().starts_with("unknown option"));
        CHECK(line.operands.empty());
        CHECK(!contains(line.taken, "json="));
    }
}

TEST_CASE("the first mistake is reported, and the options after it are still taken") {
    for (Strings words :
         {Strings{"--picky", "x"}, {"--timeout="}, {"--time", "5"}, {"--t"}, {"-xr", "low"}, {"-q-"}}) {
        CAPTURE(words.front());
        const std::string first = ParsedLine(words).message();
        append(words, {"--unknown", "--json"});
        const ParsedLine line(words);
        CHECK(!first.empty());
        CHECK(line.message() == first);
        CHECK(contains(line.taken, "json="));
    }
    CHECK(ParsedLine({"--picky", "x"}).message() == "--picky: not that");
}

TEST_CASE("operands and what follows the dashes stay as they are") {
    const Strings words = {"++", "-q", "[a,b]", "", "-", "/x", "--", "--timeout", "--", "a="};
    const ParsedLine mixed(words, false);
    CHECK(mixed.operands == Strings{"++", "[a,b]", "", "-", "/x"});
    CHECK(mixed.after_dashes == Strings{"--timeout", "--", "a="});
    CHECK(mixed.taken == Strings{"quiet="});

    const ParsedLine stopped(words, true);
    CHECK(stopped.operands == words);
    CHECK(stopped.after_dashes.empty());
    CHECK(stopped.taken.empty());
}

TEST_CASE("a hundred thousand arguments are all taken") {
    constexpr std::size_t count = 100'000;
    CHECK(ParsedLine(Strings(count, "-rlow")).taken.size() == count);
    CHECK(ParsedLine(Strings(count, "x"), false).operands.size() == count);
}

} // namespace agtsbx
