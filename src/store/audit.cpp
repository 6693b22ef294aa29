#include "store/audit.h"

#include "os/files.h"

namespace agtsbx {
namespace {

const std::string& boot_id() {
    static const std::string id(trim(peek_file("/proc/sys/kernel/random/boot_id").value_or("")));
    return id;
}

std::string append_after(Database& database, Head& head, std::string_view type, const Subject& subject,
                         const Json& fields) {
    Json event = {{"type", type},
                  {"time", iso_time(timestamp_now())},
                  {"agent_id", text_or_null(subject.agent_id)},
                  {"run_id", text_or_null(subject.run_id)},
                  {"trace_id", subject.trace_id}};
    event.insert(fields.begin(), fields.end());
    const std::string object = to_line(event);
    std::string line = chain_line(head, std::string_view(object).substr(1, object.size() - 3));
    head = head_of(line).value_or(head);
    database.execute("INSERT INTO events VALUES (?, ?)", {head.seq, line});
    database.set_mark(head.text() + " " + boot_id());
    return line;
}

Head stored_head(const Database& database) {
    Rows last = database.query("SELECT seq, line FROM events ORDER BY seq DESC LIMIT 1");
    return last.next() ? Head{last.number(0), head_of(last.text(1)).value_or(Head()).hash} : Head();
}

std::optional<Head> head_that_is_lost(const Database& database, const Head& stored) {
    const std::optional<Head> saved = saved_head(database);
    return saved && saved->seq >= stored.seq && *saved != stored ? saved : std::nullopt;
}

} // namespace

std::optional<Head> saved_head(const Database& database) {
    const std::string mark = database.mark();
    return parse_head(std::string_view(mark).substr(0, mark.find(' ')));
}

bool accept_loss(Database& database, const std::string& trace_id) {
    Head head = stored_head(database);
    const std::optional<Head> lost = head_that_is_lost(database, head);
    if (lost) {
        append_after(database, head, tail_lost_event, {"", "", trace_id}, {{"saved_head", lost->text()}});
    }
    return lost.has_value();
}

std::string append_event(Database& database, std::string_view type, const Subject& subject,
                         const Json& fields) {
    Head head = stored_head(database);
    if (const std::optional<Head> lost = head_that_is_lost(database, head)) {
        // A power failure explains it, and spares what matters. Nothing else does either.
        if (database.mark().ends_with(boot_id())) {
            database.fail(fmt::format(
                "is damaged: it had {} events, and has {}; restore its folder whole, or go on without "
                "them by `agtsbx audit accept-loss`",
                lost->seq, head.seq));
        }
        accept_loss(database, subject.trace_id);
        head = stored_head(database);
    }
    return append_after(database, head, type, subject, fields);
}

std::int64_t last_seq(const Database& database) {
    return database.number("SELECT max(seq) FROM events").value_or(0);
}

void for_each_event(const Database& database, std::int64_t first, std::int64_t last,
                    const std::function<bool(const std::string&)>& take) {
    constexpr std::size_t batch_bytes = 1U << 20U;
    const bool forwards = first <= last;
    const char* sql = forwards ? "SELECT seq, line FROM events WHERE seq BETWEEN ?1 AND ?2 ORDER BY seq"
                               : "SELECT seq, line FROM events WHERE seq BETWEEN ?2 AND ?1 ORDER BY seq DESC";
    Strings batch;
    do {
        batch.clear();
        std::size_t bytes = 0;
        for (Rows rows = database.query(sql, {first, last}); bytes < batch_bytes && rows.next();) {
            first = rows.number(0) + (forwards ? 1 : -1);
            bytes += batch.emplace_back(rows.text(1)).size() + sizeof(std::string);
        }
    } while (!batch.empty() && std::ranges::all_of(batch, take));
}

/// A quote inside a value is escaped, and these fields come first, so the first match is the field itself.
bool EventFilter::matches(std::string_view line) const {
    const auto has = [&](std::string_view name, const std::string& value) {
        const std::size_t at = line.find(name);
        return value.empty() ||
               (at != std::string_view::npos && line.substr(at + name.size()).starts_with('"' + value + '"'));
    };
    return has(R"("agent_id":)", agent_id) && has(R"("run_id":)", run_id) &&
           has(R"("trace_id":)", trace_id) &&
           (types.empty() ||
            std::ranges::any_of(types, [&](const std::string& type) { return has(R"("type":)", type); }));
}

Json parse_event(const std::string& line) {
    Json event = Json::parse(line, nullptr, false);
    if (!event.is_object()) {
        throw InputError("an event is damaged; `agtsbx audit verify` says which");
    }
    return event;
}

} // namespace agtsbx
