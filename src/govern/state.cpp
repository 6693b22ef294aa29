#include "govern/state.h"

#include "base/random.h"
#include "plan/named_paths.h"

namespace agtsbx {
std::string make_state_folder(const Host& host) {
    try {
        std::string folder = state_folder(host);
        if (folder.empty()) {
            throw InputError("there is no home folder");
        }
        make_folders(folder, 0700);
        return folder;
    } catch (const Error& error) {
        throw Error(
            Reason::state_unavailable,
            fmt::format("the state has no place: {}; choose one with AGTSBX_STATE_DIR", error.what()));
    }
}

std::string trace_id_from(const Environment& environment) {
    const std::string parent = value_of(environment, "TRACEPARENT");
    const Strings parts = split(trim(parent), "-");
    const auto is_hex = [&](std::size_t part, std::size_t size) {
        return parts[part].size() == size &&
               parts[part].find_first_not_of("0123456789abcdef") == std::string::npos;
    };
    const auto is_id = [&](std::size_t part, std::size_t size) {
        return is_hex(part, size) && parts[part] != std::string(size, '0');
    };
    // A later version may add parts.
    const bool is_valid = parts.size() >= 4 && is_hex(0, 2) && parts[0] != "ff" &&
                          (parts.size() == 4 || parts[0] != "00") && is_id(1, 32) && is_id(2, 16) &&
                          is_hex(3, 2);
    return is_valid ? parts[1] : random_id();
}

std::string state_folder(const Host& host) {
    return host.own.state.empty()
               ? ""
               : resolve_named(host.own.state, "the state folder", PathUse::write, {}, host).path;
}

State::State(const Host& host, std::string trace_id)
    : config_(host.config), folder_(make_state_folder(host)), trace_id_(std::move(trace_id)),
      database_(folder_, Milliseconds(config_.lock_timeout_ms)) {}

void State::change(const std::function<void()>& work) {
    const std::size_t committed = alerts_.size();
    try {
        database_.write(work);
    } catch (...) {
        alerts_.resize(committed);
        throw;
    }
}

bool State::change_if_free(const std::function<void()>& work) {
    const std::size_t committed = alerts_.size();
    const bool is_changed = database_.write_if_free(work);
    alerts_.resize(is_changed ? alerts_.size() : committed);
    return is_changed;
}

std::string State::record(std::string_view type, Subject subject, const Json& fields) {
    subject.trace_id = subject.trace_id.empty() ? trace_id_ : subject.trace_id;
    if (contains(split("violation quarantined elevation_granted elevation_revoked"), type)) {
        database_.make_durable();
    }
    return append_event(database_, type, subject, fields);
}

void State::alert(std::string_view kind, const Subject& subject, const std::string& message) {
    alerts_.push_back(record("alert", subject, {{"kind", kind}, {"message", message}}));
}

} // namespace agtsbx
