#pragma once

#include "workspace/layer/change.h"

namespace agtsbx {

/// Writes a layer by hand, as overlayfs would. It needs no extended attribute. Each path's folder has to
/// be put before it, and each act can be repeated.
class LayerWriter {
public:
    /// `below` are the roots that the layer will lie on. With `shares_files` a file is put by a hard link.
    LayerWriter(const std::string& upper, const Strings& below, bool shares_files = true);

    void put(const std::string& path, const Item& item);
    /// With `always_marks` it is marked as deleted even if nothing is below at present.
    void remove(const std::string& path, bool always_marks);
    /// All that another layer of this kind holds at a path.
    void put_layer(const std::string& upper, const std::string& prefix = "");
    /// Also puts the folders on the way, as `source` shows them.
    void apply(const Changes& changes, const OverlayFolder& source);

private:
    void make_way(const std::string& path, const OverlayFolder& source);
    void mark_deleted(const std::string& path) const;
    void own_as(const std::string& path, const FileStatus& status) const;

    Fd upper_;
    OverlayFolder below_;
    bool shares_files_;
};

} // namespace agtsbx
