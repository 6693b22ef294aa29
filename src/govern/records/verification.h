#pragma once

#include "store/audit.h"

namespace agtsbx {

/// What to check a chain against.
struct Anchors {
    std::int64_t first_seq = 1;
    std::vector<Head> heads;
};

struct Verification {
    ChainChecker chain;
    bool is_anchored = false; ///< Without a head to hold it against, a chain can be cut or rewritten unseen.
};

/// Also checks against the head that is saved beside the database.
[[nodiscard]] Verification verify_database(const Database& database, Anchors anchors);

/// With the database that it came from, and no other head, an export also has to end where one did.
[[nodiscard]] Verification verify_export(int file, const Database* database, const Anchors& anchors);

/// Saves the head that an export will end with, and returns its number.
[[nodiscard]] std::int64_t begin_export(Database& database);

} // namespace agtsbx
