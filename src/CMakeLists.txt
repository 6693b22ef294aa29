find_path(FMT_INCLUDE fmt/format-inl.h REQUIRED)
find_path(JSON_INCLUDE nlohmann/json.hpp REQUIRED)
find_path(CLI11_INCLUDE CLI/CLI.hpp REQUIRED)
find_library(YAML_LIBRARY libyaml-cpp.a REQUIRED)
find_library(CAP_LIBRARY libcap.a REQUIRED)
find_path(BOOST_INCLUDE boost/beast/http/parser.hpp REQUIRED)
find_library(CARES_LIBRARY NAMES libcares.a libcares_static.a REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(OPENSSL REQUIRED openssl>=3) # It knows what a static OpenSSL needs on this distribution.
# Except on Ubuntu 26.04, whose libcrypto.a also calls into this library.
find_library(JITTERENTROPY_LIBRARY libjitterentropy.a)
if(JITTERENTROPY_LIBRARY)
  list(APPEND OPENSSL_STATIC_LDFLAGS ${JITTERENTROPY_LIBRARY})
endif()
pkg_check_modules(RE2 REQUIRED re2)
find_library(SQLITE_LIBRARY libsqlite3.a REQUIRED)
find_library(SECCOMP_ARCHIVE libseccomp.a REQUIRED)

# Most of the compiler's time goes to the libraries' headers, so each top folder is compiled as one unit.
set(CMAKE_UNITY_BUILD ON)
function(sources_in variable)
  set(all)
  foreach(folder ${ARGN})
    file(GLOB_RECURSE found CONFIGURE_DEPENDS ${folder}/*.cpp)
    list(FILTER found EXCLUDE REGEX "/main\\.cpp$")
    set_source_files_properties(${found} PROPERTIES UNITY_GROUP ${folder})
    list(APPEND all ${found})
  endforeach()
  set(${variable} ${all} PARENT_SCOPE)
endfunction()

sources_in(base_sources base os)
add_library(agtsbx_base STATIC ${base_sources})
target_include_directories(agtsbx_base PUBLIC . ${FMT_INCLUDE} ${JSON_INCLUDE} ${BOOST_INCLUDE})
target_link_libraries(agtsbx_base PUBLIC ${OPENSSL_STATIC_LDFLAGS})
target_compile_definitions(agtsbx_base PUBLIC _GLIBCXX_ASSERTIONS PRIVATE AGTSBX_VERSION="${PROJECT_VERSION}")
if(EXISTS ${FMT_INCLUDE}/fmt/base.h) # fmt 11 or later; see base/format.cpp.
  target_compile_definitions(agtsbx_base PUBLIC FMT_HEADER_ONLY)
endif()
target_compile_options(agtsbx_base PUBLIC -fPIE -fstack-protector-strong -fstack-clash-protection
                       -ffunction-sections -fdata-sections
                       $<$<CONFIG:Release>:-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2>)

sources_in(seccomp_sources seccomp)
add_library(agtsbx_seccomp STATIC ${seccomp_sources})
target_link_libraries(agtsbx_seccomp PUBLIC agtsbx_base ${SECCOMP_ARCHIVE})

sources_in(policy_sources model policy)
add_library(agtsbx_policy STATIC ${policy_sources})
target_link_libraries(agtsbx_policy PUBLIC agtsbx_base ${YAML_LIBRARY} ${RE2_STATIC_LDFLAGS})

add_executable(prebuild prebuild/main.cpp)
target_link_libraries(prebuild PRIVATE agtsbx_seccomp agtsbx_policy)
target_link_options(prebuild PRIVATE LINKER:--gc-sections) # What it leaves unused needs the files that it makes.
file(GLOB profiles CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/profiles/*.yaml)
list(TRANSFORM profiles REPLACE ".*/(.*)" "\\1.image" OUTPUT_VARIABLE prebuilt)
list(APPEND prebuilt gateway.bpf)
foreach(variant native-strict native-default native-strict-watched native-default-watched landlock-strict landlock-default)
  list(APPEND prebuilt ${variant}.bpf ${variant}.calls)
endforeach()
list(TRANSFORM prebuilt PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
add_custom_command(OUTPUT ${prebuilt} COMMAND prebuild ${CMAKE_CURRENT_BINARY_DIR} ${profiles}
                   DEPENDS prebuild ${profiles} VERBATIM)

add_executable(agtsbx-shim payload/shim/main.cpp)
target_include_directories(agtsbx-shim PRIVATE .)
# The flags have a file of their own, because docker/Dockerfile.sandbox needs them too.
target_compile_options(agtsbx-shim PRIVATE @${CMAKE_CURRENT_SOURCE_DIR}/payload/shim/flags)
target_link_options(agtsbx-shim PRIVATE @${CMAKE_CURRENT_SOURCE_DIR}/payload/shim/flags)

file(GLOB embedded CONFIGURE_DEPENDS payload/guards/guard.* payload/contexts/context.* server/page/* server/api/openapi.json)
list(APPEND embedded ${prebuilt})
list(JOIN embedded "|" embedded_list)
add_custom_command(OUTPUT embedded.cpp
                   COMMAND ${CMAKE_COMMAND} -DOUTPUT=embedded.cpp "-DFILES=${embedded_list}|$<TARGET_FILE:agtsbx-shim>"
                           -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
                   DEPENDS ${embedded} agtsbx-shim ${PROJECT_SOURCE_DIR}/cmake/embed.cmake VERBATIM)

add_library(agtsbx_embedded STATIC embedded.cpp)
target_link_libraries(agtsbx_embedded PUBLIC agtsbx_base)

sources_in(core_sources plan gateway sandbox backend explain store report control govern workspace live run saga server cli)
add_library(agtsbx_core STATIC ${core_sources})
target_include_directories(agtsbx_core SYSTEM PRIVATE ${CLI11_INCLUDE})
# It alone includes CLI11, which then need not be compiled again with each change to a subcommand.
set_source_files_properties(cli/parser/arguments.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(agtsbx_core PUBLIC agtsbx_policy agtsbx_seccomp agtsbx_embedded ${CAP_LIBRARY} ${CARES_LIBRARY}
                                         ${SQLITE_LIBRARY})

set_target_properties(agtsbx_base agtsbx_seccomp agtsbx_policy agtsbx_core PROPERTIES UNITY_BUILD_MODE GROUP)
target_precompile_headers(agtsbx_policy PRIVATE <algorithm> <array> <chrono> <functional> <map> <memory> <optional>
                          <span> <stdexcept> <string> <vector> base/format.h)
target_precompile_headers(agtsbx_core REUSE_FROM agtsbx_policy)

add_executable(agtsbx cli/main.cpp)
set_target_properties(agtsbx PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(agtsbx PRIVATE agtsbx_core)
target_link_options(agtsbx PRIVATE -static-pie LINKER:--gc-sections,-z,relro,-z,now)
# Packed relocations spare each launch the reading of half a megabyte. They need glibc 2.36.
include(CheckCXXSourceRuns)
set(CMAKE_REQUIRED_LINK_OPTIONS -static-pie LINKER:-z,pack-relative-relocs,--fatal-warnings)
check_cxx_source_runs("int zero; int* volatile pointer = &zero; int main() { return *pointer; }" HAS_PACKED_RELOCATIONS)
if(HAS_PACKED_RELOCATIONS)
  target_link_options(agtsbx PRIVATE LINKER:-z,pack-relative-relocs)
endif()
# The code that a launch runs is laid side by side, which spares it a hundred page faults and megabytes of
# resident memory. scripts/order-launch-code writes the list; code that the list misses is only slower.
set(launch_code_list ${PROJECT_SOURCE_DIR}/cmake/launch-code.txt)
set(launch_code_script ${CMAKE_CURRENT_BINARY_DIR}/launch-code.ld)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${launch_code_list})
file(READ ${launch_code_list} launch_code)
file(CONFIGURE OUTPUT ${launch_code_script}
     CONTENT "SECTIONS { .text.launch : { *(.text.startup .text.startup.*) @launch_code@ } } INSERT BEFORE .text;")
target_link_options(agtsbx PRIVATE LINKER:-T,${launch_code_script},-Map,${PROJECT_BINARY_DIR}/agtsbx.map)
set_property(TARGET agtsbx PROPERTY LINK_DEPENDS ${launch_code_script})
foreach(function dlopen gethostbyname getaddrinfo getservbyname getservbyname_r getservbyport_r)
  target_link_options(agtsbx PRIVATE LINKER:--wrap=${function},--undefined=__wrap_${function})
endforeach()
