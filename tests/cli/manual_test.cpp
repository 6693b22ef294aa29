#include "support/checkout.h"
#include "support/shell.h"

using agtsbx::test::with_checkout;

TEST_CASE("--help, the man page and the parser have the same options, for a run and each subcommand") {
    EXPECT_OUTPUT(with_checkout(R"sh(python3 "$RELEASES/manual.py" options)sh"), "checked");
}

TEST_CASE("each verb is in --help and in the man page, and takes the options that that gives it") {
    EXPECT_OUTPUT(with_checkout(R"sh(python3 "$RELEASES/manual.py" verbs)sh"), "checked");
}

TEST_CASE("the man pages have the keys of profiles, the configuration and sagas, and no others") {
    EXPECT_OUTPUT(with_checkout(R"sh(python3 "$RELEASES/manual.py" keys)sh"), "checked");
}

TEST_CASE("the YAML examples in the docs load") {
    EXPECT_OUTPUT(
        with_checkout(R"sh(python3 "$RELEASES/manual.py" examples | sed 's/^.*: loads$/loads/' | uniq)sh"),
        "loads\nchecked");
}
