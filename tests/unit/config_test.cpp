#include "policy/config/config.h"
#include "support/scratch.h"

#include <doctest/doctest.h>

using namespace agtsbx;

namespace {

Config config_from(const std::string& text) {
    const test::Scratch scratch;
    return read_config(scratch.write("config.yaml", text), "/home/someone");
}

} // namespace

TEST_CASE("a configuration is read as people save it") {
    for (const char* text :
         {"trust: {on_failure: -0.2}\nretention: 7d\n",
          "\xef\xbb\xbftrust:\r\n  on_failure: '-0.2'\r\nretention: 7 days\r\n",
          "x-loss: &loss {on_failure: \u22120.2}\ntrust: {<<: *loss}\nlimits:\nactions:\nretention: 168h"}) {
        const Config config = config_from(text);
        CHECK_EQ(config.trust.loss.thousandths, 200);
        CHECK_EQ(config.retention_ms, 7 * day_ms);
        CHECK_EQ(config.trust.gain.thousandths, 50);
    }
    CHECK_EQ(config_from("# Nothing yet.\n").caps.concurrent, 50);
}

TEST_CASE("a wrong configuration is refused with its line and cause") {
    CHECK_ERROR(config_from("\ntrust: {inital: 0.5}"),
                "config.yaml:2: unknown key 'trust.inital'; did you mean 'initial'");
    CHECK_ERROR(config_from("trust: {on_failure: 0.1}"), "wrong sign");
    CHECK_ERROR(config_from("trust: {on_success: -0.1}"), "wrong sign");
    CHECK_ERROR(config_from("trust: {thresholds: {ring_2: 0.99}}"), "ring_1 below ring_2");
    CHECK_ERROR(config_from("limits: {max_concurrent: 0}"), "above 0");
    CHECK_ERROR(config_from("limits: {ring_calls_per_minute: {0: 5}}"), "unknown key");
    CHECK_ERROR(config_from("actions:\n  a.b: {aproval: true}"), "config.yaml:2: unknown key 'aproval'");
    CHECK_ERROR(config_from("actions: {'a*': {ring: 2}}"), "not an action");
    CHECK_ERROR(config_from("agents: {a: {deny_commands: ['*']}}"), "not a program's name");
    CHECK_ERROR(config_from("scan: {network: {patterns: ['(']}}"), "not an RE2 pattern");
    CHECK_ERROR(config_from("scan: {netwrok: {penalty: 0.1}}"), "needs patterns");
    CHECK_ERROR(config_from("scan: {mine: {patterns: [x]}}"), "and a penalty");
    CHECK_ERROR(config_from("retention: 30"), "needs a unit");
    CHECK_ERROR(config_from("actions: {X: {ring: 0}, x: {ring: 3}}"), "twice");
    CHECK_ERROR(config_from("rings: {2: {deny_commands: [git push --force*]}}"), "without wildcards");
    CHECK_ERROR(config_from("notify: {command: curl -d @- h}"), "no shell");
}

TEST_CASE("the code scan gives lines, and counts each category once") {
    const CodeScan scan = scan_code("import re\r\nre.compile('x')\r\neval(a); eval(b)\r\n\xff\r\nexec(c)",
                                    built_in_scan_categories());
    CHECK_EQ(scan.penalty.thousandths, 300);
    REQUIRE_EQ(scan.findings.size(), 2);
    CHECK_EQ(scan.findings[0].line, 3);
    CHECK_EQ(scan.findings[1].line, 5);
    CHECK(scan_code("print(sum(x * x for x in range(10)))\n", built_in_scan_categories()).findings.empty());
    const std::string all = "import socket\nopen('f')\nos.system(c)\nAPI_KEY = 1\n";
    CHECK_EQ(scan_code(all, built_in_scan_categories()).penalty.thousandths, 800);
}
