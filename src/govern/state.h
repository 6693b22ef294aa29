#pragma once

#include "os/files.h"
#include "os/log.h"
#include "plan/host.h"
#include "store/audit.h"

namespace agtsbx {

/// The trace id of a W3C TRACEPARENT, or a new one if that is missing or malformed.
[[nodiscard]] std::string trace_id_from(const Environment& environment);

/// The link-free state folder. It is not made here.
[[nodiscard]] std::string state_folder(const Host& host);

/// Throws as Database does.
[[nodiscard]] std::string make_state_folder(const Host& host);

/// What every act of governance works on: the database, the rules, and the trace that it belongs to.
class State {
public:
    /// Makes the state folder if need be. Throws as Database does.
    State(const Host& host, std::string trace_id);

    [[nodiscard]] Database& database() { return database_; }
    [[nodiscard]] const Database& database() const { return database_; }
    [[nodiscard]] const Config& config() const { return config_; }
    [[nodiscard]] const std::string& folder() const { return folder_; }

    /// Runs `work` as one transaction. Whatever changes the state is called from such work.
    void change(const std::function<void()>& work);
    /// For what can wait: returns false if it cannot be done at once.
    bool change_if_free(const std::function<void()>& work);
    /// A subject without a trace id gets this process's.
    std::string record(std::string_view type, Subject subject, const Json& fields);
    /// Records an alert, which is sent once the transaction has been committed.
    void alert(std::string_view kind, const Subject& subject, const std::string& message);

    /// The lines of the alerts that are committed and not yet taken.
    [[nodiscard]] Strings take_alerts() { return std::exchange(alerts_, {}); }

private:
    const Config& config_;
    std::string folder_;
    std::string trace_id_;
    Database database_;
    Strings alerts_;
};

} // namespace agtsbx
