#pragma once

#include "base/clock.h"
#include "os/fd.h"

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace agtsbx {

using SqlValue = std::variant<std::monostate, std::int64_t, std::string>;
using SqlValues = std::vector<SqlValue>;

class Database;

using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

/// The rows of one statement. It holds a snapshot of the database for as long as it lives.
class Rows {
public:
    Rows(Rows&&) = default;
    Rows& operator=(Rows&&) = delete;
    ~Rows();

    [[nodiscard]] bool next();
    [[nodiscard]] bool is_null(int column) const;
    [[nodiscard]] std::int64_t number(int column) const;
    [[nodiscard]] std::string text(int column) const;

private:
    friend class Database;
    Rows(const Database& database, sqlite3_stmt* statement);

    const Database& database_;
    Statement statement_;
};

/// One process's connection to the state that all agtsbx processes share. Every failure is an Error with
/// Reason::state_unavailable, and none makes it reset anything. It must not be open across a fork.
class Database {
public:
    /// Makes the database in the folder, or brings it up to date, if need be.
    Database(const std::string& folder, Milliseconds patience);
    [[nodiscard]] static bool exists_in(const std::string& folder);

    /// Values are only ever bound, so no text can become SQL.
    [[nodiscard]] Rows query(const char* sql, const SqlValues& values = {}) const;
    /// The first row's first column, unless there is none or it is null.
    [[nodiscard]] std::optional<std::int64_t> number(const char* sql, const SqlValues& values = {}) const;
    /// Returns how many rows it changed.
    int execute(const char* sql, const SqlValues& values = {});

    /// Runs `work` as one transaction, while no other process writes. If it throws, nothing is changed.
    void write(const std::function<void()>& work);
    /// For what can wait: as write, but returns false if it cannot be done at once.
    bool write_if_free(const std::function<void()>& work);
    /// A power failure can undo the last transactions. It will not undo this one.
    void make_durable() { wants_durability_ = true; }

    /// A line kept outside the database, by which a loss of its latest changes shows.
    [[nodiscard]] std::string mark() const;
    /// Takes effect once the transaction has been committed.
    void set_mark(std::string mark) { next_mark_ = std::move(mark); }

    [[noreturn]] void fail(std::string_view cause) const;

private:
    friend class Rows;
    class Lock;

    void transact(const std::function<void()>& work);
    void migrate();
    void wait_at_most(Milliseconds time);
    void check_sqlite(int code) const;

    std::string path_;
    Milliseconds patience_;
    Fd mark_file_; ///< Also what writers lock.
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
    /// By their text. A live sandbox runs the same few for each command, and parsing is half their cost.
    mutable std::map<std::string, Statement, std::less<>> idle_statements_;
    std::optional<std::string> next_mark_;
    bool is_writing_ = false;
    bool wants_durability_ = false;
    int log_pages_ = 0;
};

} // namespace agtsbx
