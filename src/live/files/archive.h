#pragma once

#include "base/text.h"
#include "os/files.h"
#include "os/packet.h"

#include <functional>

namespace agtsbx {

// How `cp` carries a tree: packets, each with its length in front. `folder` enters one and `up` leaves it.
// `file` is followed by `data` for each part that is no hole, and `close`. `end` comes last, so a stream that
// is cut short is never taken for whole. Each name is one component, which rules out any path that leads
// elsewhere.

using ByteSink = std::function<void(std::string_view)>;

/// `parent` is the folder of the link-free `path`. No link is followed. Throws SystemError.
void pack_tree(const Fd& parent, const std::string& path, const ByteSink& write);

/// What an unpacker leaves out, besides special files.
struct UnpackRules {
    bool makes_links = true;
    /// Is given the path that an entry would get.
    std::function<bool(const std::string&)> is_forbidden = [](const std::string& /*path*/) { return false; };
};

/// Makes the tree, following no link. A file that is there is replaced only once the new one is whole.
class Unpacker {
public:
    /// The top of the tree becomes `name` in the folder, which is at the link-free `path`. With an empty
    /// name, a folder's entries go straight into that.
    Unpacker(Fd folder, std::string path, std::string name, UnpackRules rules);
    Unpacker(const Unpacker&) = delete;
    Unpacker& operator=(const Unpacker&) = delete;
    ~Unpacker();

    /// Throws Error. The stream may be hostile.
    void feed(std::string_view bytes);
    /// Throws unless the whole tree has come. Returns a line about what was left out, if anything was.
    [[nodiscard]] std::optional<std::string> finish() const;

private:
    struct Folder {
        Fd file; ///< Empty while a forbidden one is passed over.
        std::string path;
    };

    void take(const Packet& entry);
    void take_entry(const Packet& entry);
    void close_file(const Packet& entry);

    std::string top_name_;
    UnpackRules rules_;
    std::vector<Folder> folders_;
    std::string unread_;
    Fd file_;
    std::string file_name_;
    std::string draft_name_;
    std::string first_left_out_;
    std::uint64_t left_out_ = 0;
    bool has_top_ = false;
    bool has_ended_ = false;
};

/// A name for a file that is not whole yet.
[[nodiscard]] std::string draft_file_name();

/// Where `cp` puts a copy of `source_name`: the link-free folder and the name in it, as Unpacker takes them.
[[nodiscard]] std::pair<std::string, std::string>
place_for_copy(const std::string& as_written, const std::string& link_free, const std::string& source_name);

} // namespace agtsbx
