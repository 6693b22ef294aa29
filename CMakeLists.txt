cmake_minimum_required(VERSION 3.22)
project(agtsbx VERSION 0.1.0 DESCRIPTION "Runs a command that you do not fully trust in a sandbox" LANGUAGES CXX)

option(AGTSBX_WERROR "Treat warnings as errors" OFF)
option(AGTSBX_TESTS "Build the tests" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion $<$<BOOL:${AGTSBX_WERROR}>:-Werror>)
# GCC 12 warns of overlapping copies inside std::string that cannot happen.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

include(GNUInstallDirs)

add_subdirectory(src)
add_subdirectory(man)
add_subdirectory(packaging)
if(AGTSBX_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
