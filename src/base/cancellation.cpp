#include "base/cancellation.h"

#include <utility>

namespace agtsbx {
namespace {

thread_local CancellationScope* current_scope = nullptr;

} // namespace

CancellationScope::CancellationScope(std::function<void()> poll)
    : poll_(std::move(poll)), outer_(std::exchange(current_scope, this)) {}

CancellationScope::~CancellationScope() {
    current_scope = outer_;
}

void cancellation_point() {
    CancellationScope* scope = current_scope;
    if (scope == nullptr || Clock::now() < scope->next_poll_) {
        return;
    }
    if (scope->cause_) {
        std::rethrow_exception(scope->cause_);
    }
    try {
        scope->poll_();
    } catch (...) {
        scope->cause_ = std::current_exception();
        throw;
    }
    scope->next_poll_ = Clock::now() + CancellationScope::interval;
}

} // namespace agtsbx
