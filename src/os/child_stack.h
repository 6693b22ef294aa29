#pragma once

#include "base/error.h"
#include "base/units.h"

#include <sys/mman.h>

namespace agtsbx {

/// A stack for clone(2). Only the pages that the child uses are ever touched.
class ChildStack {
public:
    ChildStack()
        : base_(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0)) {
        check(base_ == MAP_FAILED ? -1 : 0, "make a stack");
    }
    ChildStack(const ChildStack&) = delete;
    ChildStack& operator=(const ChildStack&) = delete;
    ~ChildStack() { munmap(base_, size); }

    [[nodiscard]] void* top() const { return static_cast<char*>(base_) + size; }

private:
    static constexpr std::size_t size = mib;
    void* base_;
};

} // namespace agtsbx
