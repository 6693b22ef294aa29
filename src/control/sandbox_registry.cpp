#include "control/sandbox_registry.h"

#include "base/names.h"
#include "control/sandbox_protocol.h"
#include "os/files.h"

#include <sys/socket.h>
#include <sys/un.h>

namespace agtsbx {
namespace {

constexpr std::string_view record_suffix = ".record";

std::string sandboxes_in(const std::string& state_folder) {
    return state_folder + "/sandboxes/v1";
}

std::string record_name(const std::string& name) {
    return parse_name(name) + std::string(record_suffix);
}

std::string socket_name(const std::string& name) {
    return name + ".socket";
}

std::string draft_name(const std::string& name) {
    return name + ".draft";
}

/// A socket's path can have only 107 bytes, so it starts from the folder's descriptor.
sockaddr_un address_in(const Fd& folder, const std::string& name) {
    sockaddr_un address{AF_UNIX, {}};
    (path_of_descriptor(folder.get()) + "/" + socket_name(name))
        .copy(address.sun_path, sizeof address.sun_path - 1);
    return address;
}

Fd packet_socket() {
    return Fd(check(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "make a socket"));
}

/// Unlike flock, this kind of lock can be asked about without being taken.
struct flock whole_file_lock() {
    struct flock lock {};
    lock.l_type = F_WRLCK;
    return lock;
}

bool is_held(const Fd& file) {
    struct flock lock = whole_file_lock();
    return file && fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/// Empty if another process holds it.
Fd take_record(const Fd& folder, const std::string& name) {
    while (true) {
        Fd file(check(openat(folder.get(), name.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600),
                      "make the sandbox's record {}", name));
        if (struct flock lock = whole_file_lock(); fcntl(file.get(), F_OFD_SETLK, &lock) != 0) {
            check(errno == EAGAIN || errno == EACCES ? 0 : -1, "lock the sandbox's record {}", name);
            return {};
        }
        if (status_of(file.get()).st_nlink > 0) { // Else its last holder has just removed it.
            return file;
        }
    }
}

void remove_record(const Fd& folder, const std::string& name) {
    unlinkat(folder.get(), draft_name(name).c_str(), 0);
    unlinkat(folder.get(), socket_name(name).c_str(), 0);
    unlinkat(folder.get(), (name + std::string(record_suffix)).c_str(), 0);
}

/// Those of killed supervisors. An empty one may be about to be locked.
void sweep_records(const Fd& folder) {
    for (const FolderEntry& entry : list_folder(".", folder.get())) {
        const Fd file(
            entry.name.ends_with(record_suffix)
                ? openat(folder.get(), entry.name.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
                : -1);
        struct flock lock = whole_file_lock();
        if (file && status_of(file.get()).st_size > 0 && fcntl(file.get(), F_OFD_SETLK, &lock) == 0 &&
            status_of(file.get()).st_nlink > 0) {
            remove_record(folder, entry.name.substr(0, entry.name.rfind('.')));
        }
    }
}

} // namespace

std::optional<SandboxRecord> find_sandbox(const std::string& state_folder, const std::string& name) {
    constexpr std::size_t longest = 64U << 20U;
    const std::string path = sandboxes_in(state_folder) + "/" + record_name(name);
    const Fd file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    check(file || errno == ENOENT || errno == ENOTDIR ? 0 : -1, "read {}", path);
    if (!is_held(file)) {
        return std::nullopt;
    }
    const std::optional<Packet> saved = Packet::decode(read_up_to(file.get(), longest));
    if (!saved || !saved->has("version")) {
        return SandboxRecord{name}; // It is being written.
    }
    if (saved->number("version") != sandbox_protocol_version) {
        throw Refusal(
            Reason::other_version,
            "the sandbox {} was started by another version of agtsbx; use that version, or end the sandbox "
            "with `agtsbx kill` and the run id that `agtsbx ps` shows",
            name);
    }
    return SandboxRecord{name,
                         saved->text("run_id"),
                         saved->text("agent_id"),
                         saved->has("served"),
                         saved->has("ready"),
                         static_cast<Timestamp>(saved->number("started")),
                         saved->text("start_folder"),
                         saved->text("stage"),
                         saved->list("writable_paths"),
                         saved->list("protected_paths")};
}

SandboxRecord require_sandbox(const std::string& state_folder, const std::string& name) {
    if (std::optional<SandboxRecord> record = find_sandbox(state_folder, name)) {
        return std::move(*record);
    }
    throw Refusal(
        Reason::no_sandbox,
        "there is no live sandbox {}: it was never started, or has stopped; `agtsbx ps` lists those that run",
        name);
}

std::vector<SandboxRecord> list_sandboxes(const std::string& state_folder) {
    std::vector<SandboxRecord> records;
    for (const FolderEntry& entry : list_folder(sandboxes_in(state_folder))) {
        try {
            const std::string name = entry.name.substr(0, entry.name.rfind('.'));
            if (auto record =
                    entry.name.ends_with(record_suffix) ? find_sandbox(state_folder, name) : std::nullopt) {
                records.push_back(std::move(*record));
            }
        } catch (const Refusal&) {
            continue; // Another version's is still listed as a run.
        } catch (const InputError&) {
            continue; // A stray file.
        }
    }
    std::ranges::sort(records, {}, &SandboxRecord::name);
    return records;
}

Fd connect_to_sandbox(const std::string& state_folder, const std::string& name) {
    const Fd folder = find_folder(sandboxes_in(state_folder));
    const sockaddr_un address = address_in(folder, name);
    Fd connection = packet_socket();
    if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
        return connection;
    }
    check(errno == ENOENT || errno == ECONNREFUSED ? 0 : -1, "reach the sandbox {}", name);
    return {};
}

SandboxRegistration::SandboxRegistration(const std::string& state_folder, SandboxRecord record)
    : record_(std::move(record)) {
    make_folders(sandboxes_in(state_folder), 0700);
    folder_ = find_folder(sandboxes_in(state_folder));
    file_ = take_record(folder_, record_name(record_.name));
    if (!file_) {
        throw Refusal(
            Reason::name_in_use,
            "a sandbox named {0} is running already; choose another name, or end it with `agtsbx stop {0}`",
            record_.name);
    }
    unlinkat(folder_.get(), socket_name(record_.name).c_str(), 0); // A killed supervisor's.
    try {
        sweep_records(folder_);
        save();
    } catch (const Error&) {
        remove_record(folder_, record_.name);
        throw;
    }
}

SandboxRegistration::~SandboxRegistration() {
    remove_record(folder_, record_.name);
}

void SandboxRegistration::save() const {
    Packet saved("sandbox");
    saved.set_number("version", sandbox_protocol_version);
    saved.set("run_id", record_.run_id);
    saved.set("agent_id", record_.agent_id);
    saved.set_flag("served", record_.is_served);
    saved.set_flag("ready", record_.is_ready);
    saved.set_number("started", record_.started);
    saved.set("start_folder", record_.start_folder);
    saved.set("stage", record_.stage);
    saved.set_list("writable_paths", record_.writable_paths);
    saved.set_list("protected_paths", record_.protected_paths);
    const int file = file_.get();
    check(ftruncate(file, 0) == 0 && lseek(file, 0, SEEK_SET) == 0 && write_all(file, saved.encode()) ? 0
                                                                                                      : -1,
          "write the record of the sandbox {}", record_.name);
}

Fd SandboxRegistration::listen(SandboxRecord record) {
    record_ = std::move(record);
    const sockaddr_un address = address_in(folder_, record_.name);
    Fd listener = packet_socket();
    check(bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0
              ? ::listen(listener.get(), SOMAXCONN)
              : -1,
          "make the socket of the sandbox {}", record_.name);
    // A client may be asking whether it is ready, and must never find the record half written.
    const std::string draft = draft_name(record_.name);
    first_file_ = std::exchange(file_, take_record(folder_, draft));
    save();
    check(renameat(folder_.get(), draft.c_str(), folder_.get(), record_name(record_.name).c_str()),
          "write the record of the sandbox {}", record_.name);
    return listener;
}

} // namespace agtsbx
