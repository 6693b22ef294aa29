#pragma once

// The shim reports by a call that the supervisor sees anyway, and that needs no descriptor or file:
//
//     execveat(shim_report_marker, path it was started by, its argv, buffer of shim_reply_size bytes, flags)
//
// The supervisor records the denial, puts the line to print into the buffer, and returns its length.

namespace agtsbx {

constexpr int shim_report_marker = -0x616774; // No descriptor is negative.
constexpr int shim_report_flags = -1; // No kernel takes these, so without a supervisor the call fails.
constexpr unsigned shim_reply_size = 1024;

} // namespace agtsbx
