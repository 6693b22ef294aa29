#pragma once

#include "plan/plan.h"

namespace agtsbx {

/// A plan's view as an engine takes it: a list of mounts, and the files that have to exist for them.
class Layout {
public:
    struct Mount {
        std::string destination;
        std::string
            source; ///< A host path, or one in the layout's folder if it is relative. Empty for a tmpfs.
        bool writable = false;
        bool executable = true;
    };

    /// The root is the folder "rootfs", or else an image. Throws Refusal for what no list of mounts can hold.
    explicit Layout(const Plan& plan);

    [[nodiscard]] const std::vector<Mount>& mounts() const { return mounts_; }
    [[nodiscard]] const Strings& not_held() const { return not_held_; }
    /// Equal for two layouts whose files are.
    [[nodiscard]] std::string digest() const;
    /// Fills an empty folder.
    void write_files(const std::string& folder) const;

private:
    struct File {
        mode_t mode;
        std::string_view content; ///< Or a link's target.
    };

    void add(const std::string& path, const Node& node);
    /// Where the path is in the layout's folder, if it is there.
    [[nodiscard]] std::optional<std::string> place_of(const std::string& path) const;
    [[nodiscard]] Mount mount_for(const std::string& path, const Node& node);
    [[nodiscard]] std::string add_part(const File& file);

    const Plan& plan_;
    std::map<std::string, File> files_;
    std::map<std::string, std::string> own_folders_; ///< By their path inside.
    std::vector<Mount> mounts_;
    Strings not_held_;
};

/// Whether the engine makes this part of the tree by itself.
[[nodiscard]] bool is_made_by_engine(const std::string& path, const Node& node);

/// Whether a read-only mount of the host's folder has to be recursive.
[[nodiscard]] bool has_mounts_beneath(const std::string& folder);

} // namespace agtsbx
