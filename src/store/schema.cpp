#include "store/schema.h"

#include <array>

namespace agtsbx {
namespace {

// Times are milliseconds since 1970, and scores are thousandths.
constexpr const char* version_1 = R"(
    CREATE TABLE events (seq INTEGER PRIMARY KEY, line TEXT NOT NULL);
    CREATE TABLE exports (seq INTEGER PRIMARY KEY);
    CREATE TABLE agents (id TEXT PRIMARY KEY, score INT NOT NULL, consensus INT NOT NULL DEFAULT 0,
        quarantine TEXT, elevated_ring INT, elevated_from INT, elevated_until INT, elevation_reason TEXT)
        WITHOUT ROWID;
    CREATE TABLE violations (agent TEXT NOT NULL, run TEXT NOT NULL, time INT NOT NULL);
    CREATE TABLE runs (turn INTEGER PRIMARY KEY, id TEXT NOT NULL, agent TEXT NOT NULL, trace TEXT NOT NULL,
        state TEXT NOT NULL, since INT NOT NULL, level TEXT NOT NULL, ring INT NOT NULL, command TEXT NOT NULL,
        usage INT);
    CREATE TABLE usage (id INTEGER PRIMARY KEY, agent TEXT NOT NULL, level TEXT NOT NULL, ring INT NOT NULL,
        started INT NOT NULL, ended INT, cpu INT NOT NULL DEFAULT 0, failed INT NOT NULL DEFAULT 0,
        forgiven INT NOT NULL DEFAULT 0);
    CREATE INDEX usage_by_agent ON usage (agent, started);
    CREATE INDEX usage_by_time ON usage (started);
    CREATE TABLE approvals (run TEXT NOT NULL, rule TEXT NOT NULL, plan TEXT NOT NULL, expires INT NOT NULL,
        verdict TEXT);
    CREATE TABLE used_attestations (nonce TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE alerts (agent TEXT, kind TEXT, time INT NOT NULL, PRIMARY KEY (agent, kind)) WITHOUT ROWID;
)";

constexpr const char* version_2 = R"(
CREATE TABLE tokens (hash TEXT PRIMARY KEY, agent TEXT NOT NULL, admin INT NOT NULL, created INT NOT NULL) WITHOUT ROWID;
)";

constexpr std::array all = {version_1, version_2};

} // namespace

std::span<const char* const> migrations() {
    return all;
}

} // namespace agtsbx
