#pragma once

#include "base/text.h"

namespace agtsbx {

// File operations run inside a live sandbox as a command, so the kernel decides what they may touch. These
// are the arguments. A relative path starts where commands do.
//
//     read PATH [OFFSET]   the file's bytes go to standard output
//     write PATH SIZE      that many bytes of standard input replace the file, once all are there; folders
//     are made list PATH            a line of JSON for each entry: name, type (file, folder, link or other),
//     size, modified remove PATH          a file, or a folder with all that is in it pack PATH            a
//     file or a tree goes to standard output, as live/files/archive.h has it unpack PATH NAME     the
//     opposite. If PATH is a folder, the copy is made in it as NAME
//
// A failure is one line on standard error, and one of the statuses below.

namespace file_status {
constexpr int failed = 1;
constexpr int missing = 2;
constexpr int forbidden = 3;
constexpr int no_room = 4;
} // namespace file_status

[[nodiscard]] int run_file_helper(const Strings& arguments);

} // namespace agtsbx
