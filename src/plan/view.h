#pragma once

#include "base/names.h"
#include "os/files.h"
#include "os/resolve.h"

#include <map>
#include <set>

namespace agtsbx {

/// Why something is in the sandbox's file tree, or is covered there.
struct Cause {
    std::string what;   ///< Such as "installed programs" or "filesystem.hide".
    std::string origin; ///< The option, or the file and line, that asked for it. Empty if agtsbx chose.

    Cause(const char* its_what = "") : what(its_what) {}
    Cause(std::string its_what, std::string its_origin)
        : what(std::move(its_what)), origin(std::move(its_origin)) {}
    [[nodiscard]] static Cause asked_by(std::string its_origin) { return {"", std::move(its_origin)}; }

    /// Such as "filesystem.hide (medium-risk.yaml:15)", or "--ro".
    [[nodiscard]] std::string text() const {
        return what.empty() || origin.empty() ? what + origin : what + " (" + origin + ")";
    }
};

/// One thing in the sandbox's file tree, which starts out empty.
struct Node {
    enum class Kind {
        host,      ///< The host's file or folder at `source`.
        scratch,   ///< The host's folder at `source`, with writes going to temporary space.
        staged,    ///< The host's folder at `source` beneath `layers`, with writes going to the top one.
        device,    ///< The host's device at `source`.
        temporary, ///< The folder named `source` in the run's temporary space.
        processes, ///< A fresh /proc; with `source` "subset", nothing but the processes.
        terminals, ///< A fresh /dev/pts.
        folder,    ///< An empty folder.
        file,      ///< A file that holds `source`.
        link,      ///< A link to `source`.
        fifo,      ///< A pipe to the supervisor.
        shim,      ///< The shim, in place of the denied program named `source`.
        hidden,    ///< Something that cannot be opened.
        veil,      ///< A folder that cannot be listed, and holds only the nodes beneath it.
        pinned,    ///< What is there already, made a mount point so that it cannot be renamed or removed.
    };

    /// What a node lies on, which decides whether it is made in place or mounted over something.
    enum class Ground { sealed, writable, foreign };

    Kind kind = Kind::folder;
    std::string source = {};
    Cause why = {};
    bool is_folder = true;
    bool writable = false;
    bool executable = true;
    bool as_owner = false;   ///< Root's sandbox uses it with the rights of its owner, through an idmap.
    bool essential = false;  ///< It stays even beneath a blocked path.
    bool guard_rail = false; ///< A back end that cannot hold it may say so and go on.
    bool kept = false;       ///< A kept HOME: on the host's disk, but agtsbx's own.
    bool optional = false;   ///< A cover whose target may turn out not to be there.
    FileStatus status = {};  ///< Of the host's `source`, or of a pinned folder, when it was planned.
    Strings layers = {};
    Ground ground = Ground::sealed;

    [[nodiscard]] bool is_from_host() const {
        return kind == Kind::host || kind == Kind::scratch || kind == Kind::staged || kind == Kind::device;
    }
    /// Whether any host user could do with the source what the plan allows.
    [[nodiscard]] bool is_open_to_all() const {
        return (status.st_mode & S_IROTH) != 0 && (!writable || (status.st_mode & S_IWOTH) != 0);
    }

    /// Whether what is written there can reach the host, at once or by a commit.
    [[nodiscard]] bool keeps_writes() const {
        return writable && (kind == Kind::host || kind == Kind::staged);
    }
};

template <>
inline constexpr std::string_view enum_words<Node::Kind> =
    "host scratch staged device temporary proc devpts folder file link fifo shim hidden veil pinned";

/// The host's file or folder at a link-free path, read-only; nothing if it is not there.
[[nodiscard]] std::optional<Node> host_node(const std::string& source, Cause why);
/// Where the content is that a stage's layers show at a link-free path in its workspace.
[[nodiscard]] std::optional<std::string> staged_content(Strings layers, const std::string& workspace,
                                                        const std::string& path);
[[nodiscard]] Node file_node(std::string content, Cause why);
[[nodiscard]] Node link_node(std::string target, Cause why);

/// The sandbox's file tree as a value. Paths are link-free, so a parent sorts before its children, and
/// that is the order in which the tree is built.
class View {
public:
    using Nodes = std::map<std::string, Node, std::less<>>;

    [[nodiscard]] const Nodes& nodes() const { return nodes_; }
    [[nodiscard]] const Node* find(const std::string& path) const;

    /// Replaces whatever node was at the path.
    void put(const std::string& path, Node node);
    /// Removes the node at the path and those beneath it, if `doomed` says so.
    void erase_within(const std::string& path, const std::function<bool(const Node&)>& doomed);

    /// As erase_within, for a path that is being closed. An essential node stays, and so does what restricts
    /// one.
    void erase_inessential(const std::string& path, const std::function<bool(const Node&)>& doomed = {});

    /// Shows a host path read-only at the same path, unless it is missing or shown already.
    void show(const std::string& source, const Cause& why, bool as_owner = false);
    /// Recreates those of the host's links that the tree lacks, so that a path works as it was written.
    void mirror(const std::vector<Link>& links, const Cause& why);
    /// Mounts a cover on a path, if the path is still there at the launch.
    void cover(const std::string& path, Node node);

    /// The mount or node that provides the path: the nearest at or above it, pins aside.
    [[nodiscard]] const Nodes::value_type* provider_of(const std::string& path) const;
    /// The host's path for what is at this path inside, if it comes from the host.
    [[nodiscard]] std::optional<std::string> source_of(const std::string& path) const;
    /// As source_of, but where the content really is, which for a stage may be in a layer, or nowhere.
    [[nodiscard]] std::optional<std::string> content_at(const std::string& path) const;
    /// Every path inside at which the host's path appears.
    [[nodiscard]] Strings places_of(const std::string& source) const;
    [[nodiscard]] bool shows(const std::string& source) const { return source_of(source) == source; }
    [[nodiscard]] bool has_nodes_beneath(const std::string& path) const;
    [[nodiscard]] bool is_writable(const std::string& path) const;
    /// Whether the command would find anything at the path.
    [[nodiscard]] bool has(const std::string& path) const;

    /// Resolves a path as the command would.
    [[nodiscard]] Resolution resolve(const std::string& path) const;

    /// Pins folders, and works out each node's ground. Throws InputError if one would need a mount point in a
    /// host folder.
    void finish();

private:
    /// A file that is a mount point cannot be replaced by a rename, which is how git and editors write one.
    void drop_needless_file_mounts();
    /// Renaming a folder would carry away the mounts beneath it, and free their paths.
    void pin_folders_above_mounts();

    Nodes nodes_;
    std::set<std::string> host_places_; ///< Where a node from the host has been put. Some may be gone again.
};

} // namespace agtsbx
