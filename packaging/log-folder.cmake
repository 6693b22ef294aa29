# Run by `cmake --install`. Only an installation for the whole host makes root's log folder.
set(logs "$ENV{DESTDIR}/var/log/sandbox")
execute_process(COMMAND id -u OUTPUT_VARIABLE installer OUTPUT_STRIP_TRAILING_WHITESPACE)
if(CMAKE_INSTALL_PREFIX MATCHES "^/usr(/local)?/?$" AND (installer STREQUAL "0" OR NOT "$ENV{DESTDIR}" STREQUAL "")
   AND NOT IS_SYMLINK "${logs}")
  message(STATUS "Installing: ${logs}")
  execute_process(COMMAND install -d -m 700 "${logs}" COMMAND_ERROR_IS_FATAL ANY)
endif()
