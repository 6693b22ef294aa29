#pragma once

#include "store/audit.h"

namespace agtsbx {

/// What to check a chain against.
struct Anchors {
    std::int64_t first_seq = 1;
    std::vector<Head> heads;
};

/// Also checks against the head that is saved beside the database.
[[nodiscard]] ChainChecker verify_database(const Database& database, Anchors anchors);

/// With the database that it came from, and no other head, an export also has to end where one did.
[[nodiscard]] ChainChecker verify_export(int file, const Database* database, const Anchors& anchors);

/// Saves the head that an export will end with, and returns its number.
[[nodiscard]] std::int64_t begin_export(Database& database);

} // namespace agtsbx
