#include "live/files/archive.h"

#include "base/error.h"
#include "base/escape.h"
#include "base/paths.h"
#include "base/random.h"
#include "base/units.h"
#include "os/relay.h"

namespace agtsbx {
namespace {

using FrameLength = std::uint32_t;

constexpr std::size_t longest_data = 256 * kib;
constexpr std::size_t deepest_tree = 200;

class Packer {
public:
    explicit Packer(const ByteSink& write) : write_(write) {}

    void put(const Packet& packet) {
        const std::string bytes = packet.encode();
        write_(std::string(payload_of(static_cast<FrameLength>(bytes.size()))) + bytes);
    }

    void add(int parent, const std::string& name, const std::string& path, std::size_t depth) {
        FileStatus status{};
        check(fstatat(parent, name.c_str(), &status, AT_SYMLINK_NOFOLLOW), "read {}", quote(path));
        const bool is_folder = S_ISDIR(status.st_mode);
        Packet entry(is_folder                 ? "folder"
                     : S_ISREG(status.st_mode) ? "file"
                     : S_ISLNK(status.st_mode) ? "link"
                                               : "special");
        entry.set("name", name);
        if (entry.is("link") || entry.is("special")) {
            entry.set("target", read_link(name, parent).value_or(""));
            put(entry);
            return;
        }
        const Fd file(
            openat(parent, name.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | O_NOFOLLOW));
        if (!file && errno == EACCES && depth > 0) {
            Packet closed("special"); // A hidden file must not keep the rest of a checkout from being copied.
            closed.set("name", name);
            put(closed);
            return;
        }
        check(depth < deepest_tree ? file.get() : (errno = ENAMETOOLONG, -1), "read {}", quote(path));
        entry.set_flag("executable", (status.st_mode & S_IXUSR) != 0);
        put(entry);
        if (!is_folder) {
            add_content(file.get(), path);
            return;
        }
        for (const FolderEntry& inner : list_folder(".", file.get())) {
            add(file.get(), inner.name, join_path(path, inner.name), depth + 1);
        }
        put(Packet("up"));
    }

private:
    /// Holes cost nothing inside, and would fill the host's disk.
    void add_content(int file, const std::string& path) {
        const off_t size = status_of(file).st_size;
        std::string buffer(longest_data, 0);
        off_t offset = 0;
        for (ssize_t count = 1; count > 0; offset += count) {
            if (const off_t data = offset < size ? lseek(file, offset, SEEK_DATA) : offset;
                data >= 0 || errno == ENXIO) {
                offset = data >= 0 ? data : size;
            }
            count = check(pread(file, buffer.data(), buffer.size(), offset), "read {}", quote(path));
            if (const std::string_view bytes(buffer.data(), static_cast<std::size_t>(count));
                bytes.find_first_not_of('\0') != std::string::npos) {
                Packet data = packet_with("data", std::string(bytes));
                data.set_number("offset", offset);
                put(data);
            }
        }
        put(packet_with("close", offset));
    }

    const ByteSink& write_;
};

void expect_archive(bool is_well_formed) {
    if (!is_well_formed) {
        throw Error(Reason::host_error, "the copy is garbled, or was cut short");
    }
}

} // namespace

void pack_tree(const Fd& parent, const std::string& path, const ByteSink& write) {
    check(parent.get(), "read {}", quote(path));
    Packer packer(write);
    packer.add(parent.get(), path == "/" ? "." : name_of(path), path, 0);
    packer.put(Packet("end"));
}

std::string draft_file_name() {
    return ".agtsbx-copy-" + random_id();
}

std::pair<std::string, std::string>
place_for_copy(const std::string& as_written, const std::string& link_free, const std::string& source_name) {
    if (is_folder(link_free)) {
        return {link_free, source_name};
    }
    if (as_written.ends_with('/')) {
        throw SystemError(ENOENT, "copy into " + quote(as_written));
    }
    return {parent_of(link_free), name_of(link_free)};
}

Unpacker::Unpacker(Fd folder, std::string path, std::string name, UnpackRules rules)
    : top_name_(std::move(name)), rules_(std::move(rules)) {
    check(folder.get(), "copy into {}", quote(path));
    folders_.push_back({std::move(folder), std::move(path)});
}

Unpacker::~Unpacker() {
    if (file_) {
        unlinkat(folders_.back().file.get(), draft_name_.c_str(), 0);
    }
}

void Unpacker::feed(std::string_view bytes) {
    unread_ += bytes;
    std::string_view rest = unread_;
    while (rest.size() >= sizeof(FrameLength)) {
        const auto length = value_in<FrameLength>(rest);
        expect_archive(length <= 2 * longest_data && !has_ended_);
        if (rest.size() < sizeof length + length) {
            break;
        }
        take(Packet::decode(rest.substr(sizeof length, length)).value_or(Packet()));
        rest.remove_prefix(sizeof length + length);
    }
    unread_.erase(0, unread_.size() - rest.size());
}

void Unpacker::take(const Packet& entry) {
    const bool is_content = entry.is("data") || entry.is("close");
    expect_archive(is_content != file_name_.empty());
    if (entry.is("data") && file_) {
        check(lseek(file_.get(), static_cast<off_t>(entry.number("offset")), SEEK_SET) >= 0 &&
                      write_all(file_.get(), entry.text("value"))
                  ? 0
                  : -1,
              "write {}", quote(join_path(folders_.back().path, file_name_)));
    } else if (entry.is("close")) {
        close_file(entry);
    } else if (entry.is("up")) {
        expect_archive(folders_.size() > 1);
        folders_.pop_back();
    } else if (entry.is("end")) {
        has_ended_ = true;
    } else if (!is_content) {
        take_entry(entry);
    }
}

void Unpacker::take_entry(const Packet& entry) {
    const bool is_top = folders_.size() == 1;
    expect_archive(contains(split("folder file link special"), entry.type()) && is_top != has_top_ &&
                   folders_.size() <= deepest_tree);
    has_top_ = true;
    const int parent = folders_.back().file.get();
    if (is_top && top_name_.empty() && entry.is("folder")) {
        folders_.push_back({duplicate(parent), folders_.back().path});
        return;
    }
    const std::string name = is_top ? top_name_ : entry.text("name");
    expect_archive(!name.empty() && name != "." && name != ".." &&
                   name.find_first_of(std::string_view("/\0", 2)) == std::string::npos);
    const std::string path = join_path(folders_.back().path, name);
    const bool is_left_out = parent < 0 || rules_.is_forbidden(path) || entry.is("special") ||
                             (entry.is("link") && !rules_.makes_links);
    if (is_left_out && is_top) {
        throw SystemError(EPERM, "copy to " + quote(path) +
                                     ", because the source is a special file or the place is protected");
    }
    if (is_left_out && parent >= 0 && left_out_++ == 0) {
        first_left_out_ = path;
    }
    draft_name_ = draft_file_name();
    if (entry.is("folder")) {
        check(is_left_out || mkdirat(parent, name.c_str(), 0777) == 0 || errno == EEXIST ? 0 : -1,
              "make the folder {}", quote(path));
        Fd opened = is_left_out
                        ? Fd()
                        : Fd(openat(parent, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
        check(is_left_out ? 0 : opened.get(), "enter the folder {}", quote(path));
        folders_.push_back({std::move(opened), path});
    } else if (entry.is("file")) {
        file_name_ = name;
        const mode_t mode = entry.has("executable") ? 0777 : 0666;
        file_ =
            is_left_out
                ? Fd()
                : Fd(check(openat(parent, draft_name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode),
                           "write {}", quote(path)));
    } else if (!is_left_out) {
        unlinkat(parent, name.c_str(), 0);
        check(symlinkat(entry.text("target").c_str(), parent, name.c_str()), "make the link {}", quote(path));
    }
}

void Unpacker::close_file(const Packet& entry) {
    const int parent = folders_.back().file.get();
    if (file_) {
        // A private file does not become readable by being replaced.
        if (const std::optional<FileStatus> old = link_status_of(file_name_, parent);
            old && S_ISREG(old->st_mode)) {
            fchmod(file_.get(), old->st_mode & 0777);
        }
        check(ftruncate(file_.get(), static_cast<off_t>(entry.number("value"))) == 0
                  ? renameat(parent, draft_name_.c_str(), parent, file_name_.c_str())
                  : -1,
              "write {}", quote(join_path(folders_.back().path, file_name_)));
    }
    file_.reset();
    file_name_.clear();
}

std::optional<std::string> Unpacker::finish() const {
    expect_archive(has_ended_ && has_top_ && folders_.size() == 1);
    if (left_out_ == 0) {
        return std::nullopt;
    }
    return fmt::format("cp copies no special or unreadable file{}; it left out {}{}",
                       rules_.makes_links ? "" : ", no link, no .git and no protected path",
                       quote(first_left_out_),
                       left_out_ > 1 ? fmt::format(" and {} more", left_out_ - 1) : "");
}

} // namespace agtsbx
