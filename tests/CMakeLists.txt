find_path(DOCTEST_INCLUDE doctest/doctest.h REQUIRED)

# Optimising the tests would only slow the build.
function(add_test_sources target)
  target_include_directories(${target} PRIVATE . ${DOCTEST_INCLUDE})
  target_compile_options(${target} PRIVATE -O0 -U_FORTIFY_SOURCE)
  target_compile_definitions(${target} PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
endfunction()

add_library(test_support STATIC support/main.cpp support/scratch.cpp)
target_link_libraries(test_support PUBLIC agtsbx_base)
add_test_sources(test_support)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit-tests ${unit_sources})
target_link_libraries(unit-tests PRIVATE test_support agtsbx_core)
add_test_sources(unit-tests)

# It needs clang and the flags of scripts/test-sanitized.
if(AGTSBX_FUZZER)
  file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
  add_executable(fuzzer ${fuzz_sources})
  target_link_libraries(fuzzer PRIVATE test_support agtsbx_core)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  set_target_properties(fuzzer PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  add_test_sources(fuzzer)
endif()

add_test(NAME unit COMMAND unit-tests)
add_test(NAME cli COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cli/run)
set(cli_environment AGTSBX_TEST_BINARY=$<TARGET_FILE:agtsbx>)
set_tests_properties(cli PROPERTIES ENVIRONMENT "${cli_environment}")

add_test(NAME clients COMMAND ${PROJECT_SOURCE_DIR}/scripts/test-clients --binary $<TARGET_FILE:agtsbx>)

# Root and a plain user take different ways through the launcher, and root can test both.
execute_process(COMMAND id -u OUTPUT_VARIABLE builder OUTPUT_STRIP_TRAILING_WHITESPACE)
if(builder STREQUAL "0")
  add_test(NAME cli-as-plain-user COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cli/run)
  set_tests_properties(cli-as-plain-user PROPERTIES ENVIRONMENT "${cli_environment};AGTSBX_TEST_USER=1500")
endif()
