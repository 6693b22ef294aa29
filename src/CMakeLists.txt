find_path(FMT_INCLUDE fmt/format-inl.h REQUIRED)
find_path(JSON_INCLUDE nlohmann/json.hpp REQUIRED)
find_library(YAML_LIBRARY libyaml-cpp.a REQUIRED)
find_library(CAP_LIBRARY libcap.a REQUIRED)
find_library(SECCOMP_LIBRARY seccomp REQUIRED)

function(sources_in variable)
  list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB found CONFIGURE_DEPENDS ${patterns})
  list(FILTER found EXCLUDE REGEX "/main\\.cpp$")
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

sources_in(base_sources base)
add_library(agtsbx_base STATIC ${base_sources})
target_include_directories(agtsbx_base PUBLIC . ${FMT_INCLUDE} ${JSON_INCLUDE})
target_compile_definitions(agtsbx_base PUBLIC _GLIBCXX_ASSERTIONS)
target_compile_options(agtsbx_base PUBLIC -fPIE -fstack-protector-strong -fstack-clash-protection
                       -ffunction-sections -fdata-sections
                       $<$<CONFIG:Release>:-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2>)

# The seccomp filters are compiled now, so that a launch only loads them.
sources_in(filter_sources filter)
add_library(agtsbx_filter STATIC ${filter_sources})
target_link_libraries(agtsbx_filter PUBLIC agtsbx_base ${SECCOMP_LIBRARY})
add_executable(compile-filters filter/main.cpp)
target_link_libraries(compile-filters PRIVATE agtsbx_filter)
set(filter_files native-strict.bpf native-default.bpf landlock-strict.bpf landlock-default.bpf reported-calls.txt)
list(TRANSFORM filter_files PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
add_custom_command(OUTPUT ${filter_files} COMMAND compile-filters ${CMAKE_CURRENT_BINARY_DIR}
                   DEPENDS compile-filters VERBATIM)

add_executable(agtsbx-shim shim/main.cpp)
target_include_directories(agtsbx-shim PRIVATE .)
target_compile_options(agtsbx-shim PRIVATE -Os -fno-pie -fno-stack-protector -fno-exceptions
                       -fno-asynchronous-unwind-tables -fno-sanitize=all)
target_link_options(agtsbx-shim PRIVATE -static -no-pie -nostdlib -s -fno-sanitize=all
                    LINKER:-z,noseparate-code,-z,noexecstack,--build-id=none)

file(GLOB embedded CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/profiles/*.yaml guards/guard.*)
list(APPEND embedded ${filter_files})
list(JOIN embedded "|" embedded_list)
add_custom_command(OUTPUT embedded.cpp
                   COMMAND ${CMAKE_COMMAND} -DOUTPUT=embedded.cpp "-DFILES=${embedded_list}|$<TARGET_FILE:agtsbx-shim>"
                           -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
                   DEPENDS ${embedded} agtsbx-shim ${PROJECT_SOURCE_DIR}/cmake/embed.cmake VERBATIM)

sources_in(core_sources policy plan sandbox store run cli)
add_library(agtsbx_core STATIC ${core_sources} embedded.cpp)
target_link_libraries(agtsbx_core PUBLIC agtsbx_base ${YAML_LIBRARY} ${CAP_LIBRARY})
target_precompile_headers(agtsbx_core PRIVATE <algorithm> <array> <chrono> <functional> <map> <memory> <optional>
                          <span> <stdexcept> <string> <vector> <fmt/core.h>)

add_executable(agtsbx cli/main.cpp)
set_target_properties(agtsbx PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(agtsbx PRIVATE AGTSBX_VERSION="${PROJECT_VERSION}")
target_link_libraries(agtsbx PRIVATE agtsbx_core)
target_link_options(agtsbx PRIVATE -static-pie LINKER:--gc-sections,-z,relro,-z,now)
