#include "govern/records/verification.h"

#include "base/units.h"
#include "os/files.h"

namespace agtsbx {
namespace {

/// Passes each line that is not blank, without its ending, until `take` returns false.
void for_each_line(int file, const std::function<bool(std::string_view)>& take) {
    constexpr std::size_t longest_line = 64 * mib;
    std::string pending(without_byte_order_mark(read_up_to(file, mib)));
    if (pending.starts_with("\xff\xfe") || pending.starts_with("\xfe\xff")) {
        throw InputError("the file has been saved as UTF-16; convert it back to UTF-8");
    }
    for (bool has_more = true; has_more;) {
        const std::string piece = read_up_to(file, mib);
        has_more = !piece.empty();
        pending += has_more ? piece : "\n";
        std::size_t start = 0;
        for (std::size_t end = 0; (end = pending.find('\n', start)) != std::string::npos; start = end + 1) {
            const std::string_view line = trim(std::string_view(pending).substr(start, end - start));
            if (!line.empty() && !take(line)) {
                return;
            }
        }
        pending.erase(0, start);
        if (pending.size() > longest_line) {
            throw InputError("a line is longer than {}, which no event is", format_size(longest_line));
        }
    }
}

std::optional<Head> head_at(const Database& database, std::int64_t seq) {
    Rows row = database.query("SELECT line FROM events WHERE seq = ?", {seq});
    return row.next() ? head_of(row.text(0)) : std::nullopt;
}

/// Returns false if the export does not start as the database does.
bool compare_with_source(ChainChecker& checker, const std::optional<Head>& first, const Database& database) {
    const Head& head = checker.head();
    const std::int64_t last = last_seq(database);
    if (first && head_at(database, first->seq) != first) {
        return false;
    }
    if (head.seq > last) {
        checker.fail(last + 1, "the database that the export comes from does not have it");
    } else if (first && head_at(database, head.seq) != head) {
        checker.fail(head.seq,
                     "it differs from the database's event, so one of them was rewritten at or before it");
    } else if (head.seq < last && !database.number("SELECT 1 FROM exports WHERE seq = ?", {head.seq})) {
        checker.fail(head.seq + 1,
                     "it is missing: the tail is cut, for no export of this database ended before it");
    }
    return true;
}

} // namespace

Verification verify_database(const Database& database, Anchors anchors) {
    // The saved head first: it is written after its event.
    const std::string mark = database.mark();
    const std::optional<Head> saved = saved_head(database);
    if (saved) {
        anchors.heads.push_back(*saved);
    }
    ChainChecker checker(anchors.first_seq, anchors.heads);
    for_each_event(database, INT64_MIN, INT64_MAX - 1,
                   [&](const std::string& line) { return checker.take(line); });
    checker.finish();
    if (!saved && !mark.empty()) {
        checker.fail(checker.head().seq + 1, "it may be missing, for the saved head is damaged");
    }
    return {checker, saved.has_value() || !anchors.heads.empty() || checker.count() == 0};
}

Verification verify_export(int file, const Database* database, const Anchors& anchors) {
    ChainChecker checker(anchors.first_seq, anchors.heads);
    std::optional<Head> first;
    for_each_line(file, [&](std::string_view line) {
        const bool holds = checker.take(line);
        first = !first && checker.count() == 1 ? checker.head() : first;
        return holds;
    });
    checker.finish();
    const bool is_anchored =
        !anchors.heads.empty() || (database != nullptr && compare_with_source(checker, first, *database));
    return {checker, is_anchored};
}

std::int64_t begin_export(Database& database) {
    std::int64_t last = 0;
    database.write([&] {
        last = last_seq(database);
        database.execute("INSERT OR IGNORE INTO exports VALUES (?)", {last});
    });
    return last;
}

} // namespace agtsbx
