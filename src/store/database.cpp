#include "store/database.h"

#include "base/error.h"
#include "os/files.h"
#include "store/schema.h"

#include <sqlite3.h>
#include <sys/file.h>
#include <thread>
#include <tuple>

namespace agtsbx {
namespace {

constexpr std::int64_t application_id = 0x61677478; // "agtx"
constexpr std::size_t mark_size = 160;
// Each process that finds nobody connected reads the whole log, so it is kept short.
constexpr int most_log_pages = 200;

std::string database_in(const std::string& folder) {
    return folder + "/state.db";
}

} // namespace

/// SQLite before 3.51.3 can lose data when one process writes while another empties the log. So both
/// happen only under this lock, which the kernel frees if its holder dies.
class Database::Lock {
public:
    Lock(const Database& database, Milliseconds patience) : file_(database.mark_file_.get()) {
        const Instant deadline = Clock::now() + patience;
        std::chrono::microseconds pause(50);
        while (!(held_ = flock(file_, LOCK_EX | LOCK_NB) == 0) && errno == EWOULDBLOCK &&
               Clock::now() < deadline) {
            std::this_thread::sleep_for(pause);
            pause = std::min<std::chrono::microseconds>(2 * pause, Milliseconds(4));
        }
        if (!held_ && patience.count() > 0) {
            database.check_sqlite(errno == EWOULDBLOCK ? SQLITE_BUSY : SQLITE_IOERR_LOCK);
        }
    }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() { flock(file_, LOCK_UN); }

    [[nodiscard]] bool is_held() const { return held_; }

private:
    int file_;
    bool held_ = false;
};

Rows::Rows(const Database& database, sqlite3_stmt* statement)
    : database_(database), statement_(statement, sqlite3_finalize) {}

Rows::~Rows() {
    if (sqlite3_stmt* statement = statement_.get()) {
        sqlite3_reset(statement);
        sqlite3_clear_bindings(statement);
        database_.idle_statements_.try_emplace(sqlite3_sql(statement), std::move(statement_));
    }
}

bool Rows::next() {
    const int code = sqlite3_step(statement_.get());
    database_.check_sqlite(code);
    return code == SQLITE_ROW;
}

bool Rows::is_null(int column) const {
    return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL;
}

std::int64_t Rows::number(int column) const {
    return sqlite3_column_int64(statement_.get(), column);
}

std::string Rows::text(int column) const {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
    return bytes == nullptr ? "" : std::string(bytes, sqlite3_column_bytes(statement_.get(), column));
}

Database::Database(const std::string& folder, Milliseconds patience)
    : path_(database_in(folder)), patience_(patience),
      mark_file_(open((folder + "/head").c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)),
      connection_(nullptr, sqlite3_close_v2) {
    if (!mark_file_) {
        fail(fmt::format("cannot be opened, for {}/head cannot be written: {}", folder,
                         describe_errno(errno)));
    }
    // The mark is read first: it is only ever written after the database.
    const bool was_used = status_of(mark_file_.get()).st_size > 0;
    if (status_of(path_).value_or(FileStatus{}).st_size == 0) {
        if (was_used) {
            fail("has held records, and is now empty or gone; restore it, or to start afresh remove " +
                 folder + "/head too");
        }
        mknod(path_.c_str(), S_IFREG | 0600, 0); // SQLite would let everyone read it.
    }
    sqlite3* opened = nullptr;
    const int code =
        sqlite3_open_v2(path_.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    connection_.reset(opened);
    check_sqlite(code);
    wait_at_most(patience_);
    sqlite3_db_config(opened, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    sqlite3_wal_hook(
        opened,
        [](void* pages, sqlite3* /*connection*/, const char* /*name*/, int count) {
            *static_cast<int*>(pages) = count;
            return SQLITE_OK;
        },
        &log_pages_);
    execute("PRAGMA synchronous = NORMAL");
    if (number("PRAGMA user_version") != std::ssize(migrations()) ||
        number("PRAGMA application_id") != application_id) {
        migrate();
    }
}

bool Database::exists_in(const std::string& folder) {
    return !folder.empty() && (exists(database_in(folder)) || exists(folder + "/head"));
}

void Database::migrate() {
    const Lock lock(*this, patience_);
    const std::int64_t version = number("PRAGMA user_version").value_or(0);
    if (version > std::ssize(migrations())) {
        fail(fmt::format("has version {}, and this agtsbx knows only {}; use the newer agtsbx that wrote it",
                         version, migrations().size()));
    }
    if (version < 0 || (version == 0 ? number("SELECT count(*) FROM sqlite_master") != 0
                                     : number("PRAGMA application_id") != application_id)) {
        fail("is another program's; set AGTSBX_STATE_DIR to a folder of its own");
    }
    if (version == 0 && status_of(mark_file_.get()).st_size > 0) {
        fail("has held records, and is now empty; restore its folder whole, or move that away");
    }
    execute("PRAGMA page_size = 2048"); // Less to write for each small change, and to read again.
    execute("PRAGMA journal_mode = WAL");
    transact([&] {
        std::string script;
        for (const char* step : migrations().subspan(static_cast<std::size_t>(version))) {
            script += step;
        }
        script += fmt::format("PRAGMA user_version = {}; PRAGMA application_id = {};", migrations().size(),
                              application_id);
        check_sqlite(sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr));
        make_durable();
    });
}

Rows Database::query(const char* sql, const SqlValues& values) const {
    sqlite3_stmt* statement = nullptr;
    if (const auto idle = idle_statements_.find(std::string_view(sql)); idle != idle_statements_.end()) {
        statement = idle->second.release();
        idle_statements_.erase(idle);
    } else {
        check_sqlite(sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr));
    }
    Rows rows(*this, statement);
    int index = 0;
    for (const SqlValue& value : values) {
        ++index;
        if (const auto* text = std::get_if<std::string>(&value)) {
            check_sqlite(sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_TRANSIENT,
                                             SQLITE_UTF8));
        } else if (const auto* integer = std::get_if<std::int64_t>(&value)) {
            check_sqlite(sqlite3_bind_int64(statement, index, *integer));
        }
    }
    return rows;
}

std::optional<std::int64_t> Database::number(const char* sql, const SqlValues& values) const {
    Rows rows = query(sql, values);
    return rows.next() && !rows.is_null(0) ? std::optional(rows.number(0)) : std::nullopt;
}

int Database::execute(const char* sql, const SqlValues& values) {
    for (Rows rows = query(sql, values); rows.next();) {
    }
    return sqlite3_changes(connection_.get());
}

void Database::write(const std::function<void()>& work) {
    const Lock lock(*this, patience_);
    transact(work);
}

bool Database::write_if_free(const std::function<void()>& work) {
    const Lock lock(*this, Milliseconds(0));
    bool is_written = lock.is_held();
    wait_at_most(Milliseconds(0));
    try {
        if (is_written) {
            transact(work);
        }
    } catch (const Error&) {
        is_written = false; // Whatever it is, a later write reports it.
    }
    wait_at_most(patience_);
    return is_written;
}

void Database::transact(const std::function<void()>& work) {
    execute("BEGIN IMMEDIATE");
    is_writing_ = true;
    try {
        work();
        execute("COMMIT");
    } catch (...) {
        sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
        is_writing_ = false;
        next_mark_.reset();
        throw;
    }
    is_writing_ = false;
    if (std::optional<std::string> mark = std::exchange(next_mark_, std::nullopt)) {
        // Of one size, so that it is replaced in a single write. A mark that lags behind does no harm.
        const std::string line = fmt::format("{:<{}}\n", *mark, mark_size - 1);
        std::ignore = pwrite(mark_file_.get(), line.data(), line.size(), 0);
    }
    const bool is_durable = std::exchange(wants_durability_, false);
    if (is_durable) {
        // SQLite holds no lock on this file, so closing it costs none.
        fdatasync(Fd(open((path_ + "-wal").c_str(), O_RDONLY | O_CLOEXEC)).get());
    }
    if (is_durable || log_pages_ > most_log_pages) {
        // A reader may be in the way, and the next writer then tries again.
        wait_at_most(Milliseconds(0));
        sqlite3_wal_checkpoint_v2(connection_.get(), nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
        wait_at_most(patience_);
    }
}

std::string Database::mark() const {
    if (next_mark_) {
        return *next_mark_;
    }
    std::optional<Lock> lock;
    if (!is_writing_) {
        lock.emplace(*this, patience_);
    }
    std::string line(mark_size, ' ');
    std::ignore = pread(mark_file_.get(), line.data(), line.size(), 0);
    return std::string(trim(line));
}

void Database::wait_at_most(Milliseconds time) {
    sqlite3_busy_timeout(connection_.get(),
                         static_cast<int>(std::min<Milliseconds::rep>(time.count(), day_ms)));
}

void Database::check_sqlite(int code) const {
    switch (code & 0xff) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE: return;
    case SQLITE_BUSY:
    case SQLITE_PROTOCOL: fail("is locked by another process; try again, or raise lock_timeout");
    case SQLITE_FULL: fail("cannot grow: the disk is full");
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        fail("is damaged, and has been left as it is; restore it from a copy, or move its folder away");
    default: break;
    }
    const int system_error = connection_ ? sqlite3_system_errno(connection_.get()) : 0;
    fail(fmt::format("cannot be used: {}{}",
                     connection_ ? sqlite3_errmsg(connection_.get()) : sqlite3_errstr(code),
                     system_error == 0 ? "" : " (" + describe_errno(system_error) + ")"));
}

void Database::fail(std::string_view cause) const {
    throw Error(Reason::state_unavailable, fmt::format("the state database {} {}", path_, cause));
}

} // namespace agtsbx
