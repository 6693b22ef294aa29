// OpenSSL and c-ares can call these, on paths that agtsbx never takes. In a static binary they would load
// the host's shared libraries into the launcher, so the linker sends them here (see CMakeLists.txt).

#include <netdb.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
extern "C" {

void* __wrap_dlopen(const char* /*file*/, int /*flags*/) {
    return nullptr;
}

hostent* __wrap_gethostbyname(const char* /*name*/) {
    return nullptr;
}

int __wrap_getaddrinfo(const char* /*name*/, const char* /*service*/, const addrinfo* /*hints*/,
                       addrinfo** /*found*/) {
    return EAI_FAIL;
}

servent* __wrap_getservbyname(const char* /*name*/, const char* /*protocol*/) {
    return nullptr;
}

int __wrap_getservbyname_r(const char* /*name*/, const char* /*protocol*/, servent* /*entry*/,
                           char* /*buffer*/, size_t /*size*/, servent** found) {
    *found = nullptr;
    return 0;
}

int __wrap_getservbyport_r(int /*port*/, const char* /*protocol*/, servent* /*entry*/, char* /*buffer*/,
                           size_t /*size*/, servent** found) {
    *found = nullptr;
    return 0;
}
}
// NOLINTEND(bugprone-reserved-identifier)
