#pragma once

#include "store/chain.h"
#include "store/database.h"
#include "store/json.h"

namespace agtsbx {

/// Whom and what an event is about. An empty id is written as null.
struct Subject {
    std::string agent_id;
    std::string run_id = {};
    std::string trace_id = {};
};

/// Adds an event to the chain, within a transaction. Returns its line.
std::string append_event(Database& database, std::string_view type, const Subject& subject,
                         const Json& fields);

/// The head that is kept beside the database; nothing if that is missing or damaged.
[[nodiscard]] std::optional<Head> saved_head(const Database& database);
/// If the database has lost its last events, records that, within a transaction. Returns whether it had.
bool accept_loss(Database& database, const std::string& trace_id);

/// The last event's number; 0 if there is none.
[[nodiscard]] std::int64_t last_seq(const Database& database);

/// Passes the events from `first` to `last`, backwards if `last` is less, until `take` returns false. No
/// snapshot is held meanwhile, so a slow reader holds up nobody.
void for_each_event(const Database& database, std::int64_t first, std::int64_t last,
                    const std::function<bool(const std::string& line)>& take);

/// Each field that is not empty has to match.
struct EventFilter {
    Strings types = {};
    std::string agent_id = {};
    std::string run_id = {};
    std::string trace_id = {};

    [[nodiscard]] bool matches(std::string_view line) const;
};

/// Throws InputError if the line is no JSON object.
[[nodiscard]] Json parse_event(const std::string& line);

} // namespace agtsbx
